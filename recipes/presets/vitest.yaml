description: Vitest, with its coverage table or summary when there is one
program: vitest
# The verbose reporter names each test, and --bail=0 overrules a project's bail setting.
command: npx --no-install vitest run --reporter=verbose --bail=0 --passWithNoTests
patterns:
  coverage:  # after a failing test there is none, without --coverage.reportOnFailure
    # Lines are the fourth column. A row of zeros with no file under it means that nothing was counted.
    - pattern: '^File +\| % Stmts .*\n-[-|]+\nAll files +\|(?: +[\d.]+ \|){3}(?! +0 \| *\n-) +([\d.]+) \|'
      pick: last
    - {pattern: '^Functions +: .*\nLines +: ([\d.]+)% \(', pick: last}
    - {pattern: '^No test files found, exiting with code (0)$', pick: last}  # no test, so no line is covered
  statements: {pattern: '^Functions +: .*\nLines +: [\d.]+% \( \d+/(\d+) \)', pick: last}
  # The final summary has two spaces after each label; the interim ones on a terminal have one.
  pass:
    pattern: '^ Test Files  .*\n +(Tests)  (?:(?:(?<add>\d+) passed|\d+ [a-z]+(?: fail)?) (?:\| )?)++\(\d+\)$'
    pick: last
    default: 0
  fail:  # includes unhandled errors, which fail the run but no test
    pattern: '^ Test Files  .*\n +(Tests)  (?:(?:(?<add>\d+) failed|\d+ [a-z]+(?: fail)?) (?:\| )?)++\(\d+\)$(?:\nType Errors .*)?(?:\n +Errors  (?<add>\d+) error)?'
    pick: last
    default: 0
# Only the verbose reporter's lines. The default one indents further, and names just the slow tests.
passed: '^ ✓ (?=.* > )(.+?)(?: {1,2}\d+ms)?(?: \((?:retry|repeat) x\d+\)){0,2}(?: \d+ MB heap used)?$'
failed: '^ × (?=.* > )(.+?)(?: {1,2}\d+ms)?(?: \((?:retry|repeat) x\d+\)){0,2}(?: \d+ MB heap used)?$'
require:
  - pattern: '^ Test Files  .*\n +Tests  (?:\d+ [a-z]+(?: fail)? (?:\| )?)++\(\d+\)$|^No test files found, exiting with code 0$'
    means: Vitest did not print its summary. Look for a crash, or add --reporter=verbose
reject:
  - pattern: '^npm (?:error|ERR!) npx canceled due to missing packages.*"vitest@|\bvitest: (?:command )?not found$'
    means: Vitest is not installed
    missing: {npm: vitest}
  - pattern: '^ ?MISSING DEP(?:ENDENCY)?  Can ?not find dependency'
    means: Vitest needs another package. Add the one named here to the project's dependencies
  - pattern: '^⎯++ Startup Error ⎯'
    means: Vitest could not start. Mend its config file or the command
  - pattern: '^Error: Failed to resolve entry for package "'
    means: a package that the tests import has not been built. Run the workspace's build first
  - pattern: '^Failed to parse \S+\. Excluding it from coverage'
    means: Vitest could not read a file, which then drops out of the total. Mend it, or list it in coverage.exclude
  - pattern: '^⎯++ Failed Suites \d+ ⎯'
    means: a test file failed outside its tests, so they are not counted. Mend it, or list it in test.exclude
  - pattern: '^ Test Files  (?:(\d+) failed \((?!\1\))|.*\n +Tests  (\d+) failed \((?!\2\)))'
    means: Vitest stopped before it had run every test. Add --bail=0
  - pattern: '^No test files found, exiting with code 1$'
    means: Vitest found no tests. Check the path and test.include, or add --passWithNoTests
  - pattern: '^ RUN  v\d(?s:.*?)\n RUN  v\d'
    means: Vitest ran more than once, and one summary would hide another. Measure one package, or use test.projects
exit_codes: [0, 1]  # 1 is also a missed coverage threshold
noise: none
settings:
  files: [vitest.config.*, vitest.workspace.*, vitest.projects.*, vite.config.*]
  parts: [package.json bin.vitest]
  options: [-c, --config]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '!.*', '!test/', '!tests/', '!__*__/', '!*.test.*', '!*.spec.*',
         '!*.config.*', '!*.d.ts', '!/dist/', '!/build/', '!/docs/', '!/examples/', '!/scripts/']
detect:
  language: javascript
  name: Vitest
  order: 1
  call: 'vitest(?! bench| typecheck| list)(?: run| watch| dev)?'
  settings: [vitest.config.*, vitest.workspace.*]
  package: vitest
  program: vitest
  valued: '-[crt]|--(?:config|root|dir|project|reporter|outputFile[\w.]*|bail|environment|pool|coverage\.(?:reporter|reportsDirectory|provider|include|exclude))'
  drop: '-[uw]|--(?:(?:no-)?coverage|coverage\.(?:enabled|reporter|reportsDirectory)|reporter|outputFile.*|bail|run|(?:no-)?watch|ui|update|passWithNoTests)'
  counts_coverage: true
  include: --coverage.include
  providers: ['@vitest/coverage-v8', '@vitest/coverage-istanbul', '@vitest/coverage-c8']
recipes:
  coverage:
    measure:
      by_file: true
      # The last line is empty unless improve supplied the provider.
      command: >-
        vitest run $IMPROVE_TEST_FILES {{arguments}} --reporter=verbose --bail=0 --passWithNoTests --coverage.enabled
        --coverage.reportOnFailure --coverage.reporter=lcovonly --coverage.reporter=text
        --coverage.reporter=text-summary --coverage.reportsDirectory="$IMPROVE_REPORTS" {{ships}} {{provider}}
        ${IMPROVE_TOOL_VITEST_COVERAGE_V8:+--coverage.provider=custom "--coverage.customProviderModule=$IMPROVE_INJECTED/node_modules/vitest_provider.mjs"}
      only: &only >-
        vitest run "$@" {{arguments}} --reporter=verbose --bail=0 --passWithNoTests --coverage.enabled=false
        --testNamePattern="$IMPROVE_TEST_PATTERN"
        ${IMPROVE_TEST_ORDER:+--sequence.shuffle.tests --sequence.seed=$IMPROVE_TEST_ORDER}
  tests:
    measure:
      command: vitest run {{arguments}} --reporter=verbose --bail=0 --passWithNoTests
      only: *only
