description: Any test script. It counts as one test, unless it prints totals in the Test Anything Protocol
program: (?!)
command: CI=true npm test && echo 'The test script passed' || echo 'The test script failed'
patterns:
  pass:
    - {pattern: '^# tests \d+\n(?:# suites \d+\n)?# pass +(\d+)$', pick: sum}
    - {pattern: '^The test script passed$', pick: count}
  fail:
    - {pattern: '^# pass +\d+\n(?:# (?:skip|todo) +\d+\n){0,2}# fail +([1-9]\d*)$', pick: sum}
    - {pattern: '^The test script failed$', pick: count}
exit_codes: [0]
noise: none
settings: {uses: [node-test]}
detect:
  language: javascript
  name: its test script
  program: npm test
recipes:
  coverage: &run
    measure:
      command: >-
        CI=true {{coverage}} {{ships}} {{program}}
        && echo 'The test script passed' || echo 'The test script failed'
  tests: *run
