description: Clear the type checker's errors without breaking a test
follows: types  # the project's own type checker, a goal of no errors, and its tests as a guard
prompt: |
  Fix one group of related type errors at their cause, with precise types. Keep the behaviour as it is.
gates: true  # the project's formatter runs on each change, and its linters and type checkers may find nothing new
salvage: true
max_cost: 5
