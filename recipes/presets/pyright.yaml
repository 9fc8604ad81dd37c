description: Pyright's or basedpyright's type errors
program: (?:based)?pyright
command: pyright
patterns:
  errors: {pattern: '^(\d+) errors?, \d+ warnings?, \d+ \w+ ?$', pick: last}
  warnings: {pattern: '^\d+ errors?, (\d+) warnings?, \d+ \w+ ?$', pick: last}
require:
  - pattern: '^\d+ errors?, \d+ warnings?, \d+ \w+ ?$'
    means: Pyright did not print its summary. Mend the error in its output
reject:
  - pattern: '^No source files found'
    means: Pyright checked nothing. Check the command's paths, and `include` in its settings
exit_codes: [0, 1]
findings: [errors, warnings]
noise: none
settings:
  files: [pyrightconfig.json]
  parts: [pyproject.toml tool.pyright tool.basedpyright]
  options: [-p, --project]
  sees: ['*.py', '!.*', '!node_modules/']
detect:
  language: python
  name: Pyright
  call: (?:based)?pyright(?!.*--verifytypes)
  settings: [pyrightconfig.json, pyproject.toml tool.pyright]
  package: pyright
  program: pyright
  valued: '-[ptv]|--(?:project|pythonversion|pythonplatform|pythonpath|level)'
  drop: '-w|--(?:outputjson|watch|stats|verbose)'
recipes:
  types:
    measure:
      command: '{{program}} {{arguments}}'
    protect: [pyrightconfig.json]
