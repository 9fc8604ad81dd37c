description: Python's unittest, through a program of improve's that names each test
program: improve_coverage\.named_tests
command: python3 -m improve_coverage.named_tests -m unittest
patterns:
  pass: {pattern: '^Tests: (\d+) passed, \d+ failed, \d+ skipped$', pick: last}
  fail: {pattern: '^Tests: \d+ passed, (\d+) failed, \d+ skipped$', pick: last}
  skipped: {pattern: '^Tests: \d+ passed, \d+ failed, (\d+) skipped$', pick: last}
# Names count only in the list at the end, because a test can print anything.
passed: '(?:^=== tests by name ===$|\G(?<!\A))\nPASSED (.+)$'
failed: '(?:^=== tests by name ===(?:\nPASSED .+)*+|\G(?<!\A))\n(?:FAILED|ERROR(?: collecting)?) (.+?) - .*$'
require:
  - pattern: '^Tests: \d+ passed, \d+ failed, \d+ skipped$'
    means: the test runner did not finish. Mend the error in its output
reject:
  - pattern: '^The tests were stopped early\nTests: '
    means: the runner stopped before it had run every test. Take --failfast off the command, or look for sys.exit() in a fixture
  - pattern: '^=== tests by name ===$(?s:.*?)^=== tests by name ===$'
    means: there are two lists of tests, and one would hide the other. Run the tests once, and let none print such a list
  - pattern: '^ImportError: Couldn.t import Django\.'
    means: Django is not installed
    missing: {pip: django}
  - pattern: '^=== coverage of the source ===\n\KNo line coverage: '
    means: coverage.py could not report on the source. Mend the file that it names, or omit it in its settings
  - pattern: '^=== coverage of the source ===\n\KToo old: '
    means: coverage.py 5 or later is needed. Upgrade it in the project's environment
exit_codes: [0, 1]
noise: none
settings:
  modules: [unittest, improve_coverage]
  sees: ['*.py', '!test/', '!tests/', '!test_*.py', '!*_test.py', '!tests.py', '!/test.py', '!/.*', '!/doc/',
         '!/docs/', '!/example/', '!/examples/', '!/bench/', '!/benchmark/', '!/benchmarks/', '!/testing/']
  uses: [coverage]
detect:
  language: python
  name: unittest
  order: 3
  call: unittest
  script: (?:run_?)?tests?\.py|(?:\w+\.)+tests
  written_for: '^(?:from|import(?: [\w.]+,)*) (?:unittest|testtools)\b'
  program: unittest
  valued: '-[sptk]|--(?:start-directory|pattern|top-level-directory|durations|settings|parallel|verbosity)'
  drop: '-[fc]|--(?:failfast|catch|parallel)'
recipes:
  coverage:
    measure:
      command: python3 {{coverage}} -m improve_coverage.named_tests {{program}} {{arguments}}
      only: &plain python3 -m improve_coverage.named_tests {{program}} {{arguments}}
      report: &results {format: named-results, path: $IMPROVE_REPORTS/results.json, optional: true}
  tests:
    measure:
      command: *plain
      only: *plain
      report: *results
