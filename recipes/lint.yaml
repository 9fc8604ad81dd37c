description: Clear a Python project's Ruff findings without breaking a test
goal: errors == 0
measure:
  preset: ruff  # with the project's own Ruff settings
guards:
  - tests: pytest  # a test that already fails does not block the run
prompt: |
  Fix the largest group of related findings. Keep the behaviour, and the oldest supported Python, as they are.
worker: ruff  # for more fixes: {use: ruff, unsafe: true}
max_cost: 5
