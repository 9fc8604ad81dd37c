description: pytest, with pytest-cov's table when there is one
program: py\.?test
# -rfEp names each test. The other flags overrule a project's -x or -qq, which would hide results.
command: python3 -m pytest -rfEp --verbosity=-1 --maxfail=0 --tb=short --continue-on-collection-errors
patterns:
  coverage:
    # With branch coverage the table has two more columns and its per cent is not one of lines.
    pattern: '^TOTAL +\d+ +\d+ +([\d.]+)% *$'
    pick: last
  statements: {pattern: '^TOTAL +(\d+) +\d+ .*% *$', pick: last}
  pass:
    pattern: '^(?:=+ )?(?:(?:(?<add>\d+) passed|\d+ [a-z][a-z ]*?|no tests ran)(?:, )?)+ in [\d.]+s(?: \(.*\))?(?: =+)?$'
    pick: last
  fail:
    pattern: '^(?:=+ )?(?:(?:(?<add>\d+) (?:failed|errors?)|\d+ [a-z][a-z ]*?|no tests ran)(?:, )?)+ in [\d.]+s(?: \(.*\))?(?: =+)?$'
    pick: last
passed: '^PASSED (\S.*::.+)'
failed: '^(?:FAILED|ERROR) (\S[^\[\n]*?(?:::[^\[\n]+?(?:\[.*?\])?|\.py))(?: - .*)?$'
require:
  - pattern: '^(?:=+ )?(?:\d+ [a-z].*|no tests ran) in [\d.]+s'
    means: pytest did not print its summary
reject:
  - pattern: '^\S*python[\d.]*: No module named pytest$'
    means: pytest is not installed. Activate the project's environment, or run `pip install pytest`
  - pattern: 'error: unrecognized arguments:.* --cov'
    means: pytest-cov is not installed. Run `pip install pytest-cov` in the project's environment
  - pattern: '^!+ (?:Interrupted: \d+ errors? during collection|stopping after \d+ failures?|KeyboardInterrupt|_pytest\.outcomes\.Exit).*!$'
    means: pytest stopped before it had run every test
exit_codes: [0, 1, 5]  # 5: there are no tests yet
