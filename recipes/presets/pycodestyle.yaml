description: pycodestyle
extends: flake8
program: pycodestyle
command: pycodestyle --format=default $(git ls-files '*.py' | cut -d/ -f1 | sort -u)
reject:
  - pattern: '\bpycodestyle: (?:command )?not found$|: No module named pycodestyle$'
    means: pycodestyle is not installed
    missing: {pip: pycodestyle}
  - pattern: '^(?:\S.*?:\d+:(?:\d+: | \[)|\d+ +)E90[12]\b'
    means: pycodestyle could not read or parse a file, which hides its findings. Mend the file, or exclude it
  - pattern: '^(?:Traceback \(most recent call last\):$|pycodestyle: error: )'
    means: pycodestyle failed. Check the paths, and mend the option or setting that its output names
  - pattern: '\A(?:\S+\.py\n)++\Z'
    means: pycodestyle named only the files. Take `quiet` off its settings, or add --count
settings:
  parts: [setup.cfg pycodestyle pep8, tox.ini pycodestyle pep8]
  options: [--config]
  modules: [pycodestyle]
  sees: ['*.py']
detect:
  language: python
  name: pycodestyle
  call: pycodestyle
  settings: [setup.cfg pycodestyle, tox.ini pycodestyle]
  package: pycodestyle
  program: pycodestyle
  valued: '--(?:format|select|ignore|exclude|config|max-[\w-]+)'
  drop: '-q+|-v+|--(?:format|count|statistics|show-source|show-pep8|quiet|verbose|first)'
  everything: $(git ls-files '*.py' | cut -d/ -f1 | sort -u)
  supplied: true
recipes:
  lint:
    measure:
      command: |-
        echo "Python files: $(git ls-files '*.py' | wc -l)"
        pycodestyle --format=default {{arguments}}
      patterns:
        files: {pattern: '^Python files: *(\d+)$', pick: first}
      extent: [files]
