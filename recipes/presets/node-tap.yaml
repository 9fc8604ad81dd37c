description: node-tap. `pass` and `fail` count assertions and subtests, and the names are those of test files
program: ^tap
command: tap --reporter=tap
patterns:
  pass: {pattern: '^ *ok \d+ (?!.* # (?:SKIP|TODO))', pick: count}
  fail: {pattern: '^ *not ok \d+ (?!.* # (?:SKIP|TODO))', pick: count}
passed: '^ok \d+ - (?!.* # (?:SKIP|TODO))(.+?)(?: # time=.*)?$'
failed: '^not ok \d+ - (?!.* # (?:SKIP|TODO))(.+?)(?: # time=.*)?$'
require:
  - pattern: '^# time=[\d.]+m?s$'
    means: tap did not finish. Mend the error in its output
reject:
  - pattern: '^Bail out!'
    means: tap stopped before it had run every test. Take `bail` out of its settings
  - pattern: '\btap: (?:command )?not found$'
    means: tap is not installed
    missing: {npm: tap}
exit_codes: [0, 1]  # 1 is also a missed coverage threshold
noise: none
settings:
  files: [.taprc]
  parts: [package.json tap bin.tap]
  uses: [node-test, istanbul]
detect:
  language: javascript
  name: node-tap
  call: tap(?! repl| report| plugin)
  settings: [.taprc, package.json tap]
  package: tap
  program: tap
  valued: '-[Ro]|--(?:reporter|coverage-report|output-file)'
  drop: '-[Rbo]|-R\w+|--(?:reporter|coverage-report|output-file|bail|watch|snapshot|(?:no|disable)-coverage|no-cov)'
  counts_coverage: true
recipes:
  coverage:
    measure:
      # Asked for a report and given no files, tap before version 18 runs no test.
      command: |-
        tap {{arguments}} --reporter=tap
        code=$?
        case $(tap --version) in 1[0-7].*) ;; *) set -- report ;; esac
        tap "$@" --coverage-report=lcovonly
        exit $code
      report:  # tap has no option for the folder, which changed in version 18
        - {format: lcov, path: coverage/lcov.info, optional: true}
        - {format: lcov, path: .tap/report/lcov.info, optional: true}
  tests:
    measure:
      command: tap {{arguments}} --reporter=tap
