description: XO, in ESLint's default format
extends: eslint
program: xo
# The debug log is the only place that says how many files were checked.
command: DEBUG=eslint:eslint xo --reporter stylish
reject:
  - pattern: '\bxo: (?:command )?not found$'
    means: XO is not installed
    missing: {npm: xo}
  - pattern: '^ ++(?:✖ ++)?\d+:\d+ ++(?:error ++)?Parsing error:'
    means: XO could not parse a file, which hides its findings. Mend the file, or ignore it in the settings
settings:
  files: [xo.config.*, .xo-config*]
  parts: [package.json xo bin.xo]
  options: [--config]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '!node_modules/']
detect:
  language: javascript
  name: XO
  call: xo
  settings: [xo.config.*, .xo-config*, package.json xo]
  package: xo
  program: xo
  valued: --(?:reporter|max-warnings|config|ignore)
  drop: --(?:reporter|fix|open)
  fails_on_warnings: '--max-warnings[ =]0\b'
  hides_warnings: '--quiet(?!=false)'
  limits_warnings: --max-warnings
recipes:
  lint:
    measure:
      command: DEBUG=eslint:eslint xo {{arguments}} --reporter stylish
    guards:
      - warnings <= best
