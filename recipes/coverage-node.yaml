description: Raise a Jest project's line coverage with tests that assert behaviour
goal: coverage >= 80
measure:
  preset: jest
  # Jest counts only imported files unless collectCoverageFrom is set. A project's own setting wins.
  command: |-
    export NODE_OPTIONS="$NODE_OPTIONS $(grep -som1 -e --experimental-vm-modules package.json)"
    npx --no-install jest --showConfig 2>&1 | grep -q '"collectCoverageFrom": \[$' || set -- --collectCoverageFrom='[
      "**/*.{js,jsx,cjs,mjs,ts,tsx,cts,mts}", "!**/*.{test,spec,config,setup,stories,d}.*", "!**/.*", "!**/.*/**",
      "!**/{test,tests,__tests__,__mocks__,__snapshots__}/**", "!{dist,build,out,coverage,docs,examples,scripts}/**"]'
    npx --no-install jest --ci --watchAll=false --verbose --reporters=default --bail=0 --passWithNoTests \
      --coverage --coverageReporters text text-summary --coverageDirectory=node_modules/.cache/improve "$@"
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
