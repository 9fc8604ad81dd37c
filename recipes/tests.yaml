description: Make the failing tests pass, without changing them
follows: tests  # the project's own test runner; its tests and their settings may not be edited
goal: fail == 0
guards:
  - pass >= best
prompt: |
  Find the cause that the most failures share, and fix it in the code. Do not special-case the tests' inputs.
  If a test itself is wrong, leave it failing and say why in your reply, on one line that starts with `BUG:`.
gates: true  # the project's formatter runs on each change, and its linters and type checkers may find nothing new
salvage: true
max_cost: 5
