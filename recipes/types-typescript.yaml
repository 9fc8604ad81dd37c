description: Clear a TypeScript project's type errors without breaking a test
goal: errors == 0
measure:
  preset: tsc  # with the project's own tsconfig.json
  extent: [files]
guards:
  # The test script must pass, unless there is none or it is the placeholder from `npm init`.
  - run: grep -qs '"test":.*no test specified' package.json || CI=true npm run --if-present test
protect: [package.json, tsconfig*.json]
prompt: |
  Fix one group of related errors at their cause. Keep the behaviour as it is.
  Add no `any`, cast, non-null assertion or @ts- comment just to silence an error.
salvage: true
max_cost: 5
