description: Node's own test runner, in the Test Anything Protocol
program: (?:node|tsx)(?= .*--test(?![\w-]))
# improve supplies the module that fails a file which calls process.exit(0) before its tests have ended.
command: node ${IMPROVE_INJECTED:+"--require=$IMPROVE_INJECTED/node_test_exit.cjs"} --test --test-reporter=tap
# Only the block of totals counts, because a test can print anything.
patterns:
  pass: {pattern: '^# tests \d+\n(?:# suites \d+\n)?# pass +(\d+)$', pick: last}
  fail:
    - {pattern: '^# pass \d+\n(?!# fail 0\n# cancelled 0$)# (fail) (?<add>\d+)\n# cancelled (?<add>\d+)$', pick: last}
    # The totals leave out a suite that throws, or whose `after` hook does.
    - {pattern: '^not ok \d+ - (?!.* # (?:SKIP|TODO))', pick: count}
# A duration follows each result, and not a line that an error quotes.
# A file that fails or has no tests is named by its path, which up to Node 20 is another in each workspace.
passed: |-
  (?x) ^(?:\ *\#\ Subtest:\ .*\n)? \ *ok\ \d+\ -\ (?!.*\ \#\ (?:SKIP|TODO)) (?:/.*/(?=[^/\s]+\.[cm]?[jt]sx?$))? (.+)
  \n\ +---\n\ +duration_ms:\ .* (?:\n\ +type:\ .*)? (?:\n\ +\.\.\.$)?
failed: |-
  (?x) ^\ *not\ ok\ \d+\ -\ (?!.*\ \#\ (?:SKIP|TODO)) (?:/.*/(?=[^/\s]+\.[cm]?[jt]sx?$))? (.+)
  \n\ +---\n\ +duration_ms:
require:
  - pattern: '^# tests \d+\n(?:# suites \d+\n)?# pass +\d+$'
    means: the test runner did not print its totals. Mend the error in its output
reject:
  - pattern: '^TAP version \d+$(?s:.*?)^TAP version \d+$'
    means: the test runner ran more than once, and one set of totals would hide another. Measure one package
exit_codes: [0, 1]
noise: none
settings:
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '!.*', '!test/', '!tests/', '!spec/', '!__*__/', '!*[._-]test.*',
         '!*[._]spec.*', '!/test.*', '!*.config.*', '!*.d.ts', '!/dist/', '!/build/', '!/docs/', '!/examples/', '!/scripts/']
detect:
  language: javascript
  name: node:test
  default: true
  call: '(?:node|tsx)(?= (?:.* )?--test(?: |$))'
  written_for: '["'']node:test["'']'
  program: node
  valued: '-r|--(?:import|require|(?:experimental-)?loader|conditions|test-(?:reporter|reporter-destination|concurrency|timeout|coverage-\w+))'
  drop: '--(?:test|test-reporter.*|watch|experimental-test-coverage|test-coverage-.*|test-update-snapshots)'
recipes:
  coverage: &run
    measure:
      command: >-
        {{coverage}} {{ships}} {{program}} ${IMPROVE_INJECTED:+"--require=$IMPROVE_INJECTED/node_test_exit.cjs"}
        --test --test-reporter=tap {{arguments}}
      only: >-
        {{program}} "--require=$IMPROVE_INJECTED/node_test_exit.cjs" --test --test-reporter=tap
        "--test-name-pattern=$IMPROVE_TEST_PATTERN" {{arguments}}
  tests: *run
