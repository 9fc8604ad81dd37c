description: Clear the linter's findings without breaking a test
follows: lint  # the project's own linter at its own version, a goal of no findings, and its tests as a guard
prompt: |
  Fix one group of related findings. Keep the behaviour as it is, and add no comment that silences one.
gates: true  # the project's formatter runs on each change, and its linters and type checkers may find nothing new
salvage: true
max_cost: 5
