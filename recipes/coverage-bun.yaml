description: Raise a Bun project's line coverage with tests that assert behaviour
goal: coverage >= 80
measure:
  preset: bun
  # Bun's "All files" row is a mean of files, so the total comes from lcov, which awk rids of tests and their helpers.
  # Bun counts only the files that a test imports.
  command: |-
    dir=node_modules/.cache/improve; rm -f $dir/lcov.info
    AGENT=0 bun test --no-install --coverage --coverage-reporter=text --coverage-reporter=lcov --coverage-dir=$dir
    code=$?
    awk '/^SF:/ {source = !/[:\/](tests?|__(tests|mocks|snapshots)__)\/|[._](test|spec)\./} source' $dir/lcov.info > $dir/source.info
    exit $code
  report: {format: lcov, path: node_modules/.cache/improve/source.info}
  extent: [statements]
guards:
  - fail <= best  # a test that already fails does not block the run
  - pass >= best
scope: [test/, tests/, __tests__/, __mocks__/, __snapshots__/, '*.test.*', '*.spec.*', '*_test.*', '*_spec.*']
prompt: |
  Add tests for uncovered lines, one file at a time. Follow the layout and style of the existing tests.
  A file counts once a test imports it, so cover most of any file that you import for the first time.
  Each new test must assert behaviour, so that a bug in the code would make it fail.
  If a test reveals a bug, leave that test out and describe the bug in your reply.
salvage: true
max_cost: 5
