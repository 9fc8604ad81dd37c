description: Pyflakes
program: pyflakes
command: pyflakes $(git ls-files '*.py')
patterns:
  errors: {pattern: '^\S.*?\.py:\d+:(?:\d+:?)? \S', pick: count}
# A clean run prints nothing, so there is nothing to require.
reject:
  - pattern: '^\S.*?\.py:\d+:(?:\d+:?)? .*\n.*\n *\^$|^\S+: (?:No such file|problem decoding source)'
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
  everything: $(git ls-files '*.py')
  supplied: true
recipes:
  lint:
    measure:
      command: pyflakes {{arguments}}
