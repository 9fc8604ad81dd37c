description: Oxlint. Most of its rules give warnings, which `problems` adds to the errors
program: oxlint
command: oxlint --format default
patterns:
  errors: {pattern: '^Found \d+ warnings? and (\d+) errors?\.$', pick: last}
  warnings: {pattern: '^Found (\d+) warnings? and \d+ errors?\.$', pick: last}
  problems: {pattern: '^Found (?<add>\d+) warnings? and (?<add>\d+) errors?\.$', pick: last}
  files: {pattern: '^Finished in \S+ on (\d+) files?\b', pick: last}
require:
  - pattern: '^Found \d+ warnings? and \d+ errors?\.$'
    means: Oxlint did not print its summary. Mend the error in its output, and use its default format
reject:
  - pattern: '\boxlint: (?:command )?not found$'
    means: Oxlint is not installed
    missing: {npm: oxlint}
  - pattern: '^Finished in \S+ on 0 files|^No files found to lint'
    means: Oxlint checked nothing. Check the paths, and what its settings ignore
  # A finding starts with its plugin and rule. A syntax error has neither, or has TypeScript's code.
  - pattern: '^  [x×] (?!(?!TS\()[\w@/-]+\([\w/-]+\): |Unused \w+-(?:dis|en)able )\S.*\n +[,╭][-─]\['
    means: Oxlint could not parse a file, which hides its findings. Mend the file, or ignore it in the settings
exit_codes: [0, 1]
findings: [problems]
extent: [files]
noise: none
settings:
  files: [.oxlintrc.*, oxlint.config.*, .eslintignore]
  parts: [package.json bin.oxlint]
  options: [-c, --config]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '*.vue', '*.svelte', '!node_modules/']
detect:
  language: javascript
  name: Oxlint
  order: 3
  call: oxlint
  settings: [.oxlintrc.*, oxlint.config.*]
  package: oxlint
  program: oxlint
  valued: '-[cfADW]|--(?:config|format|allow|deny|warn|tsconfig|ignore-(?:path|pattern)|max-warnings)'
  drop: '-f|--(?:format|fix.*|silent)'
  supplied: true
recipes:
  lint:
    goal: problems == 0
    measure:
      command: oxlint {{arguments}} --format default
    guards:
      - errors <= best
    protect: [.oxlintrc.*, oxlint.config.*, .eslintignore, .gitignore]
