description: Raise line coverage with tests that assert behaviour
follows: coverage  # the project's own test runner and coverage settings; only tests may be edited
goal: coverage >= 80
guards:
  - fail <= best  # a test that already fails does not block the run
  - pass >= best
prompt: |
  Add tests for uncovered lines, one file at a time. Follow the layout and style of the existing tests.
  Each new test must assert behaviour, so that a bug in the code would make it fail.
  If a test reveals a bug, leave that test out, and describe the bug in your reply, on one line that starts with `BUG:`.
gates: true  # the project's formatter runs on each change, and its linters and type checkers may find nothing new
mutants: true  # new tests must catch bugs planted in the lines that they newly cover
salvage: true
max_cost: 5
