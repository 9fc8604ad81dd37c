description: Raise a Vitest project's line coverage with tests that assert behaviour
goal: coverage >= 80
measure:
  preset: vitest  # needs @vitest/coverage-v8, or the provider that the project's config names
  # Vitest 4 counts only imported files unless coverage.include is set. A project's own setting wins.
  # It also looks for a glob anywhere in a file's absolute path, so these start from the root.
  command: |-
    root=$(npx --no-install vitest --version 2>&1 | grep -q '^vitest/[0-3]\.' || echo "$(pwd -P)/")
    cat vite*.config.* 2>/dev/null | tr -d ' \t\r\n' | grep -Eq 'coverage:\{([^{}]|\{[^{}]*\})*include:' || set -- \
      --coverage.include='**/*.{js,jsx,cjs,mjs,ts,tsx,cts,mts,vue,svelte}' \
      --coverage.exclude="$root**/*.{test,spec,config,setup,stories,d}.*" --coverage.exclude="$root**/{.*,*.json}" \
      --coverage.exclude="$root**/{.*,test,tests,__tests__,__mocks__,__snapshots__,node_modules}/**/*" \
      --coverage.exclude="$root{dist,build,out,coverage,docs,examples,scripts}/**/*"
    npx --no-install vitest run --reporter=verbose --bail=0 --passWithNoTests --coverage.enabled \
      --coverage.reportOnFailure --coverage.reporter=text --coverage.reporter=text-summary \
      --coverage.reportsDirectory=node_modules/.cache/improve "$@"
  extent: [statements]
guards:
  - fail <= best  # a test that already fails does not block the run
  - pass >= best
scope: [test/, tests/, __tests__/, __mocks__/, __snapshots__/, '*.test.*', '*.spec.*']
prompt: |
  Add tests for uncovered lines, one file at a time. Follow the layout and style of the existing tests.
  Each new test must assert behaviour, so that a bug in the code would make it fail.
  If a test reveals a bug, leave that test out and describe the bug in your reply.
salvage: true
max_cost: 5
