description: Mocha, in the Test Anything Protocol
extends: node-test
program: _?mocha
# Mocha's exit code is the number of failures.
command: mocha --reporter tap --no-bail || exit 1
patterns:
  pass: {pattern: '^# tests \d+\n# pass (\d+)\n# fail \d+$', pick: last}
  fail: {pattern: '^# tests \d+\n# pass \d+\n# fail (\d+)$', pick: last}
passed: '^ok \d+ (?!.* # SKIP -$)(.+)$'
failed: '^not ok \d+ (.+)$'
require:
  - pattern: '^# tests \d+\n# pass \d+\n# fail \d+$'
    means: Mocha did not print its totals. Look for a file that does not load, or a test that ends the process
reject:
  - pattern: '\bmocha: (?:command )?not found$|^Error: spawn mocha ENOENT'
    means: Mocha is not installed
    missing: {npm: mocha}
  - pattern: '^Error: No test files found'
    means: Mocha found no test file. Check the paths and `spec` in its settings, or write a first test
  - pattern: '^# tests \d+$(?s:.*?)^# tests \d+$'
    means: there are two sets of totals, and one would hide the other. Run Mocha once, and let no test print totals
findings: [fail]  # an error after the last test shows only in the exit code
settings:
  files: [.mocharc.*]
  parts: [package.json mocha]
  options: [--config]
  uses: [node-test]
detect:
  language: javascript
  name: Mocha
  order: 3
  call: _?mocha(?:\.js)?
  settings: [.mocharc.*, package.json mocha]
  package: mocha
  program: mocha
  valued: '-[RO]|--(?:reporter|reporter-options?)'
  drop: '-[ROwb]|--(?:reporter|reporter-options?|watch|bail|inspect.*)'
recipes:
  coverage: &run
    measure:
      command: '{{coverage}} {{ships}} mocha {{arguments}} --reporter tap --no-bail || exit 1'
      only: >-
        mocha {{arguments}} --reporter tap --no-bail --grep "$IMPROVE_TEST_PATTERN"
        --require "$IMPROVE_INJECTED/mocha_order.cjs" || exit 1
  tests: *run
