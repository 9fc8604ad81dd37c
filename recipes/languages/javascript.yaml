# The recipe keys that all of JavaScript's and TypeScript's tools share, by job.
coverage:
  measure:
    report: {format: lcov, path: $IMPROVE_REPORTS/lcov.info, optional: true}  # with no tests, some write none
    extent: [statements]
  # The report leaves these out.
  scope: &tests [test/, tests/, /spec/, __tests__/, __mocks__/, __snapshots__/, '*.test.*', '*.spec.*', '*_test.*',
                 '*_spec.*', '*-test.*', '/test.*', '/tests.*', '/test-*.*']
lint:
  goal: errors == 0
  protect: [package.json]
types:
  goal: errors == 0
  protect: [package.json]
  hint: |
    Add no `any`, cast, non-null assertion or @ts- comment just to silence an error.
tests:
  protect: *tests
# What makes each of these write that report, for a runner that has no coverage of its own.
wrappers:
  c8: >-
    --reporter=lcovonly --reporter=text-summary --reports-dir="$IMPROVE_REPORTS"
    --temp-directory="$IMPROVE_REPORTS/raw" --check-coverage=false
  nyc: >-
    --reporter=lcovonly --reporter=text-summary --report-dir="$IMPROVE_REPORTS"
    --temp-dir="$IMPROVE_REPORTS/raw" --check-coverage=false
