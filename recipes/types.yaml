description: Clear a Python project's mypy errors without breaking a test
goal: errors == 0
measure:
  preset: mypy  # with the project's own mypy settings
  extent: [files]
guards:
  - tests: pytest  # a test that already fails does not block the run
protect: [mypy.ini, .mypy.ini, pyproject.toml, setup.cfg]  # these can switch checks off
prompt: |
  Fix one group of related type errors, with precise types. Keep the behaviour, and the oldest supported
  Python, as they are. Do not silence an error with `type: ignore`, `Any` or `cast`, or by removing an annotation.
salvage: true
max_cost: 5
