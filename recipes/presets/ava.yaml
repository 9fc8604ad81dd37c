description: AVA, in the Test Anything Protocol
extends: node-test
program: ava
command: ava --tap --no-fail-fast
# With one test file AVA gives only the test's title, and with more it puts the file first.
passed: '^ok \d+ - (?:.* › )?(?!.* # (?:SKIP|TODO))(.+)$'
failed: '^not ok \d+ - (?:.* › )?(?!.* # (?:SKIP|TODO))(.+)$'
settings:
  files: [ava.config.*]
  parts: [package.json ava]
  options: [--config]
  uses: [node-test]
detect:
  language: javascript
  name: AVA
  call: ava
  settings: [ava.config.*, package.json ava]
  package: ava
  program: ava
  drop: '-[tuvw]|--(?:tap|verbose|watch|fail-fast|update-snapshots)'
recipes:
  coverage: &run
    measure:
      command: '{{coverage}} {{ships}} ava {{arguments}} --tap --no-fail-fast'
  tests: *run
