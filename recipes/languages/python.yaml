# The recipe keys that all of Python's tools share, by job. `{{command}}` is the preset's.
coverage:
  measure:
    # improve supplies improve_coverage. Its report counts every source file, imported or not, and no test.
    command: |-
      export COVERAGE_FILE="$IMPROVE_REPORTS/.coverage"
      {{command}}
      code=$?
      python3 -m improve_coverage.report --status $code {{layout}}
      exit $code
    patterns:
      coverage: {pattern: '^Line coverage: ([\d.]+)% of \d+ statements$', pick: last}
      statements: {pattern: '^Line coverage: [\d.]+% of (\d+) statements$', pick: last}
      branches: {pattern: '^Branch coverage: ([\d.]+)% of \d+\nLine coverage: ', pick: last}
    extent: [statements]
    by_file: true  # our own hooks in pytest and unittest see to that
  scope: [tests/, test/, /testing/, test_*.py, '*_test.py', tests.py, conftest.py, '{{tests}}']
lint:
  goal: errors == 0
  hint: |
    Keep the oldest supported Python as it is.
types:
  goal: errors == 0
  protect: [pyproject.toml, setup.cfg]  # these can switch checks off
  hint: |
    Keep the oldest supported Python as it is.
    Do not silence an error with `type: ignore`, `Any` or `cast`, or by removing an annotation.
tests:
  guards:
    - skipped <= best  # skipping a test is not success
  # The tests, and the settings that choose them.
  protect: [tests/, test/, /testing/, test_*.py, '*_test.py', tests.py, conftest.py, '{{tests}}',
            pytest.ini, .pytest.ini, pytest.toml, .pytest.toml, pyproject.toml, setup.cfg, tox.ini]
