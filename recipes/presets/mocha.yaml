description: Mocha, in the Test Anything Protocol
extends: node-test
program: _?mocha
# Mocha's exit code is the number of failures.
command: mocha --reporter tap --no-bail || exit 1
reject:
  - pattern: '\bmocha: (?:command )?not found$|^Error: spawn mocha ENOENT'
    means: Mocha is not installed
    missing: {npm: mocha}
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
  tests: *run
