description: Bun's test runner, with its coverage table when there is one
program: 'bun(?: +-[\w=-]+)* +test(?!:)'
# Where a variable says that a coding agent is running it, Bun names no passing test. AGENT=0 overrules that.
command: AGENT=0 bun test --no-install
patterns:
  coverage:
    # Lines are the second column. This row is the mean of the files, whatever their sizes: lcov has the true total.
    pattern: '^File +\| % Funcs \| % Lines .*\n-[-|]+\nAll files +\| +[\d.]+ \| +([\d.]+) \|'
    pick: last
  # Only the block that ends in "Ran N tests" counts, because a test can print anything.
  pass:
    pattern: '^ (\d+) pass\n(?: \d+ [a-z ]+\n){0,4} \d+ fail\n(?:.*\n){0,3}?Ran \d+ tests? across'
    pick: last
    default: 0
  fail:
    pattern: '^ \d+ pass\n(?: \d+ [a-z ]+\n){0,4} (\d+) fail\n(?:.*\n){0,3}?Ran \d+ tests? across'
    pick: last
    default: 0
passed: '^(?:\(pass\)|✓) (.+?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$'
# A long run lists its failures a second time; that list is skipped.
failed: '^\d+ tests? failed:\n(?:(?:\(fail\)|✗|  \^) .*\n)++(*SKIP)(*FAIL)|^(?:\(fail\)|✗) (.+?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$'
require:
  - pattern: '^ \d+ pass\n(?: \d+ [a-z ]+\n){0,4} \d+ fail\n(?:.*\n){0,3}?Ran \d+ tests? across|^bun test v.*\n++(?:No tests found!|error: 0 test files matching|The following filters did not match any test files:\s++\d+ files)'
    means: Bun did not print its summary. Look for a test that ends the process, or a path that names no test
reject:
  - pattern: '^\w*Error: failed to load bunfig'
    means: Bun refused its settings. Mend bunfig.toml
  - pattern: '^ \d+ fail\n \d+ errors?\n(?:.*\n){0,2}?Ran \d+ tests? across'
    means: a test file failed outside its tests, so they are not counted. Mend it, or name the files to run
  - pattern: '^Bailed out after \d+ failure'
    means: Bun stopped before it had run every test. Remove --bail
  - pattern: '^bun test v\d(?s:.*?)\nbun test v\d'
    means: Bun ran more than once, and one summary would hide another. Run one `bun test` for all the packages
exit_codes: [0, 1]  # 1 is also a missed coverage threshold, or no tests
noise: none
settings:
  files: [bunfig.toml]
  options: [-c, --config]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '!test/', '!tests/', '!__tests__/', '!*[._]test.*', '!*[._]spec.*']
detect:
  language: javascript
  name: bun test
  order: 4
  call: bun test
  settings: [bunfig.toml, bun.lock, bun.lockb]
  written_for: '["'']bun:test["'']'
  program: bun test
  valued: '-t|--(?:preload|timeout|reporter|reporter-outfile|coverage-(?:reporter|dir))'
  drop: '-u|--(?:coverage.*|reporter.*|bail|watch|update-snapshots|dots|only-failures)'
  counts_coverage: true
recipes:
  coverage:
    measure:
      command: >-
        AGENT=0 bun test --no-install --coverage --coverage-reporter=text --coverage-reporter=lcov
        --coverage-dir="$IMPROVE_REPORTS" {{arguments}}
      only: &only >-
        AGENT=0 bun test --no-install --test-name-pattern="$IMPROVE_TEST_PATTERN"
        ${IMPROVE_TEST_ORDER:+--seed=$IMPROVE_TEST_ORDER} {{arguments}} "$@"
    with_own_command:  # Bun's own total is a mean of files, so the command must write a report
      report: {format: lcov, path: node_modules/.cache/improve/source.info}
    hint: |
      A file counts once a test imports it, so cover most of any file that you import for the first time.
  tests:
    measure:
      command: AGENT=0 bun test --no-install {{arguments}}
      only: *only
