description: JavaScript Standard Style, and its variants
program: ^(?:semi|ts-)?standard
command: standard
patterns:
  errors: {pattern: '^  \S.*?:\d+:\d+: (?!.* \(warning\)$)', pick: count}
# A clean run prints nothing, so there is nothing to require.
reject:
  - pattern: '(?<![\w-])standard: (?:command )?not found$'
    means: standard is not installed
    missing: {npm: standard}
  - pattern: '^\S*standard: Unexpected linter output:\s+\K\S.*'
    means: standard could not run. Check the paths and its settings
  - pattern: '^  \S.*?:\d+:\d+: Parsing error:'
    means: standard could not parse a file, which hides its findings. Mend the file, or ignore it
exit_codes: [0, 1]
findings: [errors]
noise: none
settings:
  parts: [package.json standard semistandard ts-standard]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '!node_modules/']
detect:
  language: javascript
  name: standard
  call: (?:semi|ts-)?standard
  package: standard
  program: standard
  drop: --fix
recipes:
  lint:
    measure:
      command: '{{program}} {{arguments}}'
