description: Node's own test runner, in the Test Anything Protocol
program: (?:node|tsx)(?= .*--test(?![\w-]))
command: node --test --test-reporter=tap
# Only the block of totals counts, because a test can print anything.
patterns:
  pass: {pattern: '^# tests \d+\n(?:# suites \d+\n)?# pass +(\d+)$', pick: last}
  fail:
    pattern: '^# pass +\d+\n(?:# (?:skip|todo) +\d+\n){0,2}# fail +(?<add>\d+)(?:\n# cancelled (?<add>\d+))?$'
    pick: last
    default: 0
# A file with no tests is named by its path, which is another in each workspace.
passed: '^ *ok \d+ (?:- )?(?:/\S*/)?(?!.* # (?i:skip|todo))(.+)$'
failed: '^ *not ok \d+ (?:- )?(?:/\S*/)?(?!.* # (?i:skip|todo))(.+)$'
require:
  - pattern: '^# tests \d+\n(?:# suites \d+\n)?# pass +\d+$'
    means: the test runner did not print its totals. Mend the error in its output
reject:
  - pattern: '^ *Bail out!'
    means: the runner stopped before it had run every test. Mend what stopped it
exit_codes: [0, 1]
noise: none
settings:
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '!.*', '!test/', '!tests/', '!spec/', '!__*__/', '!*[._-]test.*',
         '!*[._]spec.*', '!/test.*', '!*.config.*', '!*.d.ts', '!/dist/', '!/build/', '!/docs/', '!/examples/', '!/scripts/']
detect:
  language: javascript
  name: Node's own
  default: true
  call: '(?:node|tsx)(?= (?:.* )?--test(?: |$))'
  written_for: '["'']node:test["'']'
  program: node
  valued: '-r|--(?:import|require|(?:experimental-)?loader|conditions|test-(?:reporter|reporter-destination|concurrency|timeout|coverage-\w+))'
  drop: '--(?:test|test-reporter.*|watch|experimental-test-coverage|test-coverage-.*|test-update-snapshots)'
recipes:
  coverage: &run
    measure:
      command: '{{coverage}} {{ships}} {{program}} --test --test-reporter=tap {{arguments}}'
  tests: *run
