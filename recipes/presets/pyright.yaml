description: Pyright's type errors
program: pyright
# Without --stats, a run that finds no file looks like a clean one.
command: pyright --stats
patterns:
  errors: {pattern: '^(\d+) errors?, \d+ warnings?, \d+ \w+ ?$', pick: last}
  warnings: {pattern: '^\d+ errors?, (\d+) warnings?, \d+ \w+ ?$', pick: last}
  problems: {pattern: '^(?<add>\d+) errors?, (?<add>\d+) warnings?, \d+ \w+ ?$', pick: last}  # both
  files: {pattern: '^Found (\d+) source files?$', pick: last}
require:
  - pattern: '^\d+ errors?, \d+ warnings?, \d+ \w+ ?$'
    means: Pyright did not print its summary. Mend the error in its output
reject:
  - pattern: '\bpyright: (?:command )?not found$'
    means: Pyright is not installed
    missing: {pip: pyright}
  - pattern: '\bbasedpyright: (?:command )?not found$'  # that preset extends this one
    means: basedpyright is not installed
    missing: {pip: basedpyright}
  - pattern: '^No source files found'
    means: Pyright checked nothing. Check the command's paths, and `include` in its settings
  # Only its wording tells a syntax error from a type error.
  - pattern: |-
      (?x) ^\ \ \S.*:\d+:\d+\ -\ error:\ (?:String\ literal\ is\ unterminated | "[(\[{]"\ was\ not\ closed
      | Expected\ (?:expression|indented\ block|"[:)\]}]") | Unexpected\ indentation | Unindent\ .* | Invalid\ character\ .*
      | Statements\ must\ be\ separated\ .*)$
    means: Pyright could not parse a file, which hides its errors. Mend the file, or exclude it
  - pattern: '^Config file ".*" could not be parsed'
    means: Pyright could not read its settings. Mend that file
exit_codes: [0, 1]
findings: [errors, warnings]
extent: [files]
noise: none
settings:
  files: [pyrightconfig.json]
  parts: [pyproject.toml tool.pyright]
  options: [-p, --project]
  sees: ['*.py', '!.*', '!node_modules/']
detect:
  language: python
  name: Pyright
  call: pyright(?!.*--verifytypes)
  settings: [pyrightconfig.json, pyproject.toml tool.pyright]
  package: pyright
  program: pyright
  valued: '-[ptv]|--(?:project|pythonversion|pythonplatform|pythonpath|level|threads)'
  drop: '-w|--(?:outputjson|watch|stats|verbose|threads)'  # --threads rules out --stats
  fails_on_warnings: --warnings\b
recipes:
  types:
    measure:
      command: pyright --stats {{arguments}}
    protect: [pyrightconfig.json]
