description: Pyflakes
program: pyflakes
# With no path, Pyflakes would check its standard input and find it clean.
command: pyflakes $(git ls-files '*.py' | cut -d/ -f1 | sort -u | grep . || echo '*.py')
patterns:
  errors: {pattern: '^\S.*?:\d+:(?:\d+:?)? \S', pick: count}
# A clean run prints nothing, so there is nothing to require.
reject:
  - pattern: '\bpyflakes: (?:command )?not found$|: No module named pyflakes$'
    means: Pyflakes is not installed
    missing: {pip: pyflakes}
  # Only a syntax error comes with its line of source and a caret.
  - pattern: |-
      (?x) ^\S.*?:\d+:(?:\d+:?)?\ (?:.*\n.*\n\s*\^$ | source\ code\ .*null\ bytes | unknown\ encoding)
      | ^\S.*?:\ (?:No\ such\ file|Permission\ denied|problem\ decoding\ source)
    means: Pyflakes could not read or parse a file, which hides its findings. Mend the file
exit_codes: [0, 1]
findings: [errors]
noise: none
settings:
  modules: [pyflakes]
  sees: ['*.py']
detect:
  language: python
  name: Pyflakes
  order: 4
  call: pyflakes
  package: pyflakes
  program: pyflakes
  everything: $(git ls-files '*.py' | cut -d/ -f1 | sort -u)
  supplied: true
recipes:
  lint:
    measure:
      command: |-
        echo "Python files: $(git ls-files '*.py' | wc -l)"
        pyflakes {{arguments}}
      patterns:
        files: {pattern: '^Python files: *(\d+)$', pick: first}
      extent: [files]
