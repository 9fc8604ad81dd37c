description: AVA, in the Test Anything Protocol
extends: node-test
program: ava
command: ava --tap --no-fail-fast
patterns:
  # Up to AVA 6, the totals count a todo as a failure. A test's output may come first on the line.
  fail: {pattern: '^(?:[^\s#].*?)??not ok \d+ - (?!.* # TODO$)', pick: count}
# With one test file AVA gives only the test's title, and with more it puts the file first.
passed: '^ok \d+ - (?:.* › )?(?!.* # (?:SKIP|TODO))(.+)$'
failed: '^not ok \d+ - (?:.* › )?(?!.* # (?:SKIP|TODO))(.+)$'
reject:
  - pattern: '\bava: (?:command )?not found$|^Error: spawn ava ENOENT'
    means: AVA is not installed
    missing: {npm: ava}
  - pattern: '^not ok \d+ - (?:.* exited (?:with a non-zero exit code: \d+|due to SIG\w+)$|Exiting due to process\.exit)'
    means: a test file did not load, or failed outside its tests. Mend the error in the output
  - pattern: '^# \d+ tests? remaining in '
    means: AVA did not run every test. Look for a hook that fails, or for process.exit()
  - pattern: '^# tests \d+$(?s:.*?)^# tests \d+$'
    means: there are two sets of totals, and one would hide the other. Run AVA once, and let no test print totals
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
      only: ava "$@" {{arguments}} --tap --no-fail-fast
  tests: *run
