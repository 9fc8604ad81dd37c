description: ESLint, in its default or JSON format
program: eslint
# The debug log is the only place where the default format says how many files were checked.
command: DEBUG=eslint:eslint npx --no-install eslint . --format stylish
patterns:  # a clean run prints nothing
  errors:
    - {pattern: '^✖ \d+ problems? \((\d+) errors?, \d+ warnings?\)$', pick: sum}
    - {pattern: '\],"errorCount":(\d+),', pick: sum, default: 0}
  warnings:
    - {pattern: '^✖ \d+ problems? \(\d+ errors?, (\d+) warnings?\)$', pick: sum}
    - {pattern: '\d,"warningCount":(\d+),', pick: sum, default: 0}
  problems:  # both
    - {pattern: '^✖ (\d+) problems? \(\d+ errors?, \d+ warnings?\)$', pick: sum}
    - {pattern: '\],"errorCount":(?<add>\d+),"fatalErrorCount":\d+,"warningCount":(?<add>\d+),', pick: sum, default: 0}
  files: {pattern: ' eslint:eslint (\d+) file(?:s|\(s\)) found in', pick: sum}
reject:
  - pattern: '^npm (?:error|ERR!) npx canceled due to missing packages.*"eslint@|\beslint: (?:command )?not found$'
    means: ESLint is not installed
    missing: {npm: eslint}
  - pattern: '^ESLint couldn.t find an? (?:eslint\.config|configuration file)'
    means: ESLint has no config file. Create one with `npm init @eslint/config`
  - pattern: '^You are linting ".*are ignored\.$|^No files matching the pattern|^ ++0:0 ++warning ++File ignored'
    means: ESLint did not check what it was given. Check the paths and the config's ignores, or add --no-warn-ignored
  - pattern: '^Oops! Something went wrong!|^Invalid option ''|^npm (?:error|ERR!) Missing script'
    means: ESLint could not run. Mend its config file or the command
  - pattern: '^ ++\d+:\d+ ++error ++Parsing error:|"fatalErrorCount":[1-9]'
    means: ESLint could not parse a file, which hides its findings. Mend the file, or ignore it in the config
exit_codes: [0, 1]
findings: [errors, warnings]  # --max-warnings exits 1 with no error
extent: [files]
noise: none
baseline_file:
  path: eslint-suppressions.json
  prune: npx --no-install eslint . --prune-suppressions
settings:
  files: [eslint.config.*, .eslintrc, .eslintrc.*, .eslintignore, eslint-suppressions.json]
  parts: [package.json eslintConfig eslintIgnore bin.eslint]
  options: [-c, --config, --ignore-path, --suppressions-location]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '*.vue', '*.svelte', '!node_modules/']
detect:
  language: javascript
  name: ESLint
  order: 1
  call: eslint(?:\.js)?
  settings: [eslint.config.*, .eslintrc, .eslintrc.*, package.json eslintConfig]
  package: eslint
  program: eslint
  valued: '-[cfo]|--(?:config|format|output-file|ext|ignore-(?:path|pattern)|max-warnings|cache-(?:location|strategy|file)|fix-type|rule|concurrency|suppressions-location|suppress-rule)'
  drop: '-[fo]|--(?:format|output-file|fix.*|cache.*|color|concurrency|prune-suppressions|suppress-(?:all|rule))'
  everything: .
  fails_on_warnings: '--max-warnings[ =]0\b'
  hides_warnings: '--quiet(?!=false)'
  limits_warnings: --max-warnings
  baseline_option: --suppressions-location
recipes:
  lint:
    measure:
      command: DEBUG=eslint:eslint eslint {{arguments}} --format stylish
      baseline_file:
        path: eslint-suppressions.json
        prune: eslint {{arguments}} --prune-suppressions
    guards:
      - warnings <= best
    protect: [eslint.config.*, .eslintrc*, .eslintignore, eslint-suppressions.json]
    worker: [eslint, auto]  # free fixes first, then an agent if there is one
