description: Any test script. It counts as one test, unless it prints totals in the Test Anything Protocol
program: (?!)  # no command is taken for it: any script may run a tool with a preset of its own
command: CI=true npm test && echo 'The test script passed' || echo 'The test script failed'
patterns:
  pass:
    - {pattern: '^# tests \d+\n(?:# suites \d+\n)?# pass +(\d+)$', pick: sum}
    - {pattern: 'The test script passed\n\Z', pick: count}
  fail:
    - {pattern: '^# pass +\d+\n(?:# (?:skip|todo) +\d+\n){0,2}# fail +([1-9]\d*)$', pick: sum}
    - {pattern: 'The test script failed\n\Z', pick: count}
require:
  - pattern: 'The test script (?:passed|failed)\n\Z'
    means: the command did not say how the script ended. End it with the two `echo` commands of the preset's own
reject:
  - pattern: '^npm (?:error|ERR!) Missing script: |^Error: no test specified$'
    means: the package has no test script. Add one to package.json
  - pattern: '^(?:\S*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found)\n(?:.*\n){0,12}The test script failed\n\Z'
    means: the test script calls a program that is not installed. Install the project's dependencies
exit_codes: [0]
noise: none
settings: {uses: [node-test]}
detect:
  language: javascript
  name: the test script
  program: npm test
recipes:
  coverage: &run
    measure:
      command: >-
        CI=true {{coverage}} {{ships}} {{program}}
        && echo 'The test script passed' || echo 'The test script failed'
  tests: *run
