description: Raise a Python project's line coverage with tests that assert behaviour
goal: coverage >= 80
measure:
  preset: pytest
  # improve supplies the improve_coverage plugin. It counts every source file, imported or not, and no test.
  command: >-
    python3 -m pytest -rfEp --verbosity=-1 --maxfail=0 --tb=short --continue-on-collection-errors
    -p improve_coverage --cov=. --cov-report= --cov-fail-under=0
  patterns:
    coverage: {pattern: '^Line coverage: ([\d.]+)% of \d+ statements$', pick: last}
    statements: {pattern: '^Line coverage: [\d.]+% of (\d+) statements$', pick: last}
  extent: [statements]
guards:
  - fail <= best  # a test that already fails does not block the run
  - pass >= best
scope: [tests/, test/, /testing/, test_*.py, '*_test.py', tests.py, conftest.py]
prompt: |
  Add tests for uncovered lines, one file at a time. Follow the layout and style of the existing tests.
  Each new test must assert behaviour, so that a bug in the code would make it fail.
  If a test reveals a bug, leave that test out and describe the bug in your reply.
mutants: true  # new tests must notice a bug planted in the lines that they newly cover
worker: [doctest, auto]  # docstring examples first, then an agent if there is one
salvage: true
max_cost: 5
