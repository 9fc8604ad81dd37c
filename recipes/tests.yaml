description: Make a Python project's failing tests pass, without changing them
goal: fail == 0
measure:
  preset: pytest
  patterns:
    skipped:
      pattern: '^(?>(?:(?<add>\d+) (?:skipped|xfailed|deselected)|\d+(?: (?!in \d)[a-z]+)+)(?:, )?)++ in [\d.]+s(?: \(.*\))?$'
      pick: last
  exit_codes: [0, 1]  # finding no tests is not success
guards:
  - pass >= best
  - skipped <= best  # nor is skipping one
# The tests, and the settings that choose them.
protect: [tests/, test/, /testing/, test_*.py, '*_test.py', tests.py, conftest.py,
          pytest.ini, .pytest.ini, pytest.toml, .pytest.toml, pyproject.toml, setup.cfg, tox.ini]
prompt: |
  Find the cause that the most failures share, and fix it in the code. Do not special-case the tests' inputs.
  If a test itself is wrong, leave it failing and say why in your reply.
salvage: true
max_cost: 5
