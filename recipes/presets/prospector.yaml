description: Prospector, which runs Pylint and other linters
program: prospector
command: prospector --output-format text
patterns:
  errors: {pattern: '^ *Messages Found: (\d+)$', pick: last}
require:
  - pattern: '^ *Messages Found: \d+$'
    means: Prospector did not print its summary. Mend the error in its output
reject:
  - pattern: '^ +L[\d-]+:[\d-]+ .*: [\w-]+ - (?:syntax-error|failure|fatal|parse-error|astroid-error|E90[12])$'
    means: a file could not be read, or one of Prospector's tools failed. Mend what the message names
  - pattern: '\bprospector: (?:command )?not found$'
    means: Prospector is not installed
    missing: {pip: prospector}
exit_codes: [0, 1]
findings: [errors]
noise: none
settings:
  files: [.prospector.yaml, .prospector.yml, prospector.yaml, prospector.yml, .landscape.yaml, .landscape.yml]
  modules: [prospector]
  sees: ['*.py', '!.*']
  uses: [pylint, pycodestyle, pyflakes]
detect:
  language: python
  name: Prospector
  call: prospector
  settings: [.prospector.y*ml, prospector.y*ml]
  package: prospector
  program: prospector
  valued: '-[oPs]|--(?:output-format|profile|strictness)'
  drop: '-[0oMS]|--(?:output-format|zero-exit|messages-only|summary-only)'
recipes:
  lint:
    measure:
      command: |-
        echo "Python files: $(git ls-files '*.py' | wc -l)"
        prospector --output-format text {{arguments}}
      patterns:
        files: {pattern: '^Python files: *(\d+)$', pick: first}
      extent: [files]
