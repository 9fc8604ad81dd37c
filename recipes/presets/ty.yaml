description: ty's type errors and warnings, in its concise format
program: ty +check
command: ty check --output-format concise
patterns:
  errors: {pattern: '^\S.*?:\d+:\d+: error\[[\w-]+\] ', pick: count}
  warnings: {pattern: '^\S.*?:\d+:\d+: warning\[[\w-]+\] ', pick: count}
  problems: {pattern: '^\S.*?:\d+:\d+: (?:error|warning)\[[\w-]+\] ', pick: count}  # both
require:
  - pattern: '^(?:All checks passed!|Found \d+ diagnostics?)$'
    means: ty did not print its summary. Mend the error in its output
reject:
  - pattern: '\bty: (?:command )?not found$'
    means: ty is not installed
    missing: {pip: ty}
  - pattern: '^WARN No python files found'
    means: ty checked nothing. Check the command's paths, and `src` in its settings
  - pattern: '^(?:\S.*?: )?error\[(?:invalid-syntax|io|panic)\]'
    means: ty could not read or parse a file, which hides its errors. Mend the file, or exclude it
  - pattern: '^ *--> \S'
    means: ty printed its long format. Add `--output-format concise`
exit_codes: [0, 1]
findings: [problems]
noise: none
settings:
  files: [ty.toml]
  parts: [pyproject.toml tool.ty project.requires-python]
  options: [--config-file]
  sees: ['*.py', '*.pyi', '!.*']
  stubs: [.pyi .py]
detect:
  language: python
  name: ty
  call: ty check
  settings: [ty.toml, pyproject.toml tool.ty]
  package: ty
  program: ty check
  valued: '-c|--(?:project|python(?:-version|-platform)?|typeshed|extra-search-path|config(?:-file)?|output-format|error|warn|ignore|exclude|color|baseline)'
  drop: '-[qvW]+|--(?:output-format|color|fix|add-ignore|update-baseline|watch|quiet|verbose|exit-zero)'
  fails_on_warnings: --error-on-warning\b
  supplied: true
recipes:
  types:
    measure:
      command: ty check --output-format concise {{arguments}}
    protect: [ty.toml]
