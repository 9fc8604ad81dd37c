description: Jest, with its coverage table or summary when there is one
program: jest(?:\.js)?|react-scripts +test
# --verbose names each test. The other flags overrule a project's watch, bail and reporter settings.
# An ES module project's flag for Node is taken from its package.json.
command: >-
  NODE_OPTIONS="$NODE_OPTIONS $(grep -som1 -e --experimental-vm-modules package.json)"
  npx --no-install jest --ci --watchAll=false --verbose --reporters=default --bail=0 --passWithNoTests
patterns:
  coverage:
    # Lines are the fourth column. A row of zeros with no file under it means that nothing was counted.
    - pattern: '^File +\| % Stmts .*\n-[-|]+\nAll files +\|(?: +[\d.]+ \|){3}(?! +0 \| *\n-) +([\d.]+) \|'
      pick: last
    - {pattern: '^Functions +: .*\nLines +: ([\d.]+)% \(', pick: last}
    - {pattern: '^No tests found, exiting with code (0)$', pick: last}  # no test, so no line is covered
  statements: {pattern: '^Functions +: .*\nLines +: [\d.]+% \( \d+/(\d+) \)', pick: last}
  pass:
    pattern: '^Test Suites: .*\n(Tests): +(?:(?<add>\d+) passed, |\d+ [a-z]+, )*+\d+ total$'
    pick: last
    default: 0
  fail:
    pattern: '^Test Suites: .*\n(Tests): +(?:(?<add>\d+) failed, |\d+ [a-z]+, )*+\d+ total$'
    pick: last
    default: 0
passed: '^ {2,}+[✓√] (.+?)(?: \([\d.]+ ?m?s\))?$'
failed: '^ {2,}+[✕×] (.+?)(?: \([\d.]+ ?m?s\))?$'
require:
  - pattern: '^Test Suites: .*\nTests: +(?:\d+ [a-z]+, )*+\d+ total$|^No tests found, exiting with code 0$'
    means: Jest did not print its summary. Look for a test that ends the process, or add --reporters=default
reject:
  - pattern: '^npm (?:error|ERR!) npx canceled due to missing packages.*"jest@|\bjest: (?:command )?not found$'
    means: Jest is not installed
    missing: {npm: jest}
  - pattern: '^● (?:Validation Error|Multiple configs found|Unrecognized CLI Parameters?)'
    means: Jest refused its settings. Mend the config file or the command
  - pattern: '^  ● Test suite failed to run$|^Test Suites: \d+ failed, .*\nTests: ++(?!\d+ failed)(?=.*\nSnapshots:.*\nTime:.*\nRan all)'
    means: a test file failed outside its tests, so they are not counted. Mend it, or list it in testPathIgnorePatterns
  - pattern: '^Test Suites: \d+ failed, (?:\d+ passed, )?\d+ of \d+ total(?:\n.*){3}\nRan all|^Test run was interrupted'
    means: Jest stopped before it had run every test. Add --bail=0
  - pattern: '^Failed to collect coverage from '
    means: Jest could not read a file, which then drops out of the total. Mend it, or leave it out of collectCoverageFrom
  - pattern: '^No tests found, exiting with code 1$'
    means: Jest found no tests. Check the path and testMatch, or add --passWithNoTests
  - pattern: '^Ran all test suites(?s:.*?)\nRan all test suites'
    means: Jest ran more than once, and one summary would hide another. Measure one package, or use --projects
exit_codes: [0, 1]  # 1 is also a missed coverage threshold
noise: none
settings:
  files: [jest.config.*, jest-preset.*]
  parts: [package.json jest bin.jest]
  options: [-c, --config]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '!.*', '!test/', '!tests/', '!__*__/', '!*.test.*', '!*.spec.*',
         '!*.config.*', '!*.d.ts', '!/dist/', '!/build/', '!/docs/', '!/examples/', '!/scripts/']
  uses: [babel]
detect:
  language: javascript
  name: Jest
  order: 2
  call: jest(?:\.js)?|(?:react-scripts|craco|kcd-scripts|tsdx|dts) test
  settings: [jest.config.*, package.json jest]
  package: jest
  program: jest
  valued: '-[ctw]|--(?:config|reporters|coverage(?:Directory|Reporters|Provider|Threshold)|collectCoverageFrom|outputFile|maxWorkers|env|rootDir)'
  drop: '-[buo]|--(?:(?:no-)?coverage|collectCoverage|coverage(?:Directory|Reporters|Threshold)|reporters|watch(?:All)?|bail|ci|verbose|json|outputFile|updateSnapshot|onlyChanged|passWithNoTests)'
  counts_coverage: true
  include: --collectCoverageFrom
recipes:
  coverage:
    measure:
      by_file: true
      command: >-
        {{program}} $IMPROVE_TEST_FILES {{arguments}} --ci --watchAll=false --verbose --reporters=default --bail=0 --passWithNoTests
        ${IMPROVE_INJECTED:+"--reporters=$IMPROVE_INJECTED/jest_results.cjs"}
        --coverage --coverageReporters lcovonly text text-summary --coverageDirectory="$IMPROVE_REPORTS" {{ships}}
      report:
        - {format: lcov, path: $IMPROVE_REPORTS/lcov.info, optional: true}
        - &results {format: named-results, path: $IMPROVE_REPORTS/results.json, optional: true}
      only: &only >-
        {{program}} "$@" {{arguments}} --ci --watchAll=false --verbose --reporters=default --bail=0 --coverage=false
        --testNamePattern="$IMPROVE_TEST_PATTERN" ${IMPROVE_TEST_ORDER:+--randomize --seed=$IMPROVE_TEST_ORDER}
  tests:
    measure:
      command: >-
        {{program}} {{arguments}} --ci --watchAll=false --verbose --reporters=default --bail=0 --passWithNoTests
        ${IMPROVE_INJECTED:+"--reporters=$IMPROVE_INJECTED/jest_results.cjs"}
      report: *results
      only: *only
