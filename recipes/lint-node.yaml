description: Clear a Node project's ESLint errors without breaking a test
goal: errors == 0
measure:
  preset: eslint  # with the project's own ESLint settings
  extent: [files]
guards:
  - warnings <= best
  # The test script must pass, unless there is none or it is the placeholder from `npm init`.
  - run: grep -qs '"test":.*no test specified' package.json || CI=true npm run --if-present test
protect: [package.json, eslint.config.*, .eslintrc*, .eslintignore, eslint-suppressions.json]
prompt: |
  Fix one group of related errors. Keep the behaviour as it is, and add no eslint-disable comment.
worker: [eslint, auto]  # free fixes first, then an agent if there is one
salvage: true
max_cost: 5
