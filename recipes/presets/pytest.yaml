description: pytest, with pytest-cov's table when there is one
program: py\.?test
# -rfEp names each test. The other flags overrule a project's -x or -qq, which would hide results.
command: python3 -m pytest -rfEp --verbosity=-1 --maxfail=0 --tb=short --continue-on-collection-errors
# A branch that ends in (*SKIP)(*F) passes over what a failing test printed.
patterns:
  coverage:
    pattern: |-
      (?x) ^-+\ Captured\ .*\n (?:(?![=_]+\ [A-Za-z]|-+\ coverage:).*\n)*+ (*SKIP)(*F)
      | ^TOTAL\ +\d+\ +\d+\ +([\d.]+)%\ *$
    pick: last
  # With branch coverage the table has two more columns, and its per cent is not one of lines.
  coverage_with_branches: {pattern: '^TOTAL(?: +\d+){4} +([\d.]+)% *$', pick: last}
  statements: {pattern: '^TOTAL +(\d+)(?: +\d+){1,3} +[\d.]+% *$', pick: last}
  pass:
    pattern: '^(?:=+ )?(?>(?:(?<add>\d+) passed|\d+(?: (?!in \d)[a-z]+)+|no tests ran)(?:, )?)++ in [\d.]+(?:s| seconds)(?: \(.*\))?(?: =+)?$'
    pick: last
  fail:
    pattern: '^(?:=+ )?(?>(?:(?<add>\d+) (?:(?:subtests )?failed|errors?)|\d+(?: (?!in \d)[a-z]+)+|no tests ran)(?:, )?)++ in [\d.]+(?:s| seconds)(?: \(.*\))?(?: =+)?$'
    pick: last
# From the summary that -rp prints, or from -v with and without xdist.
passed: |-
  (?x) ^-+\ Captured\ .*\n (?:(?![=_]+\ [A-Za-z]).*\n)*+ (*SKIP)(*F)
  | ^(?:\[gw\d+\]\ \[[\ \d%/]+\]\ )?PASSED\ (?=.*::)(\S.*\S)
  | ^(?=[^\s:]++::) ((?:(?!\ PASSED\ ).)++) \ PASSED\ ++\[[\ \d%/]++\]$
# A failed subtest is named by its test, which unittest reports as passed.
failed: |-
  (?x) ^-+\ Captured\ .*\n (?:(?![=_]+\ [A-Za-z]).*\n)*+ (*SKIP)(*F)
  | ^(?:FAILED|ERROR|SUBFAIL(?:ED)?(?>.*?(?=\ [^\s:]++::)))\ (?=\S)
    ( (?>[^\[\n]*?(?:::|\.py(?=\ -\ |$))) (?>[^\[\n]*?(?=\[|\ -\ |$)) (?:\[.*?\])? ) (?:\ -\ |$)
require:
  - pattern: '^(?:=+ )?(?:\d+ [a-z].*|no tests ran) in [\d.]+(?:s| seconds)'
    means: pytest did not print its summary. Mend the error in its output, or take -qq off the command
reject:
  - pattern: '^\S*python[\d.]*: No module named pytest$|^No module named ''pytest''$'
    means: pytest is not installed
    missing: {pip: pytest}
  - pattern: '^\S+(?: -m pytest)?: error: unrecognized arguments:.* --cov'
    means: pytest-cov is not installed
    missing: {pip: pytest-cov}
  # Unless the summary is still to come, which shows that a test printed the line.
  - pattern: |-
      (?x) ^(?=!+\ (?:(?:[\w.]+\.)?Interrupted:|stopping\ after\ \d|KeyboardInterrupt|_pytest\.outcomes\.Exit|session-timeout))
      .*+(?<=!) (?!\n(?:(?!!+\ ).*\n)*?=+\ short\ test\ summary)
    means: >-
      pytest stopped before it had run every test. Mend what stopped it, or add
      `--maxfail=0 --continue-on-collection-errors`
  - pattern: '^\[gw\d+\] node down: Not properly terminated\n(?!(?:.*\n){0,50}?replacing crashed worker)'
    means: a test crashed an xdist worker, and the rest did not run. Mend it, or raise --max-worker-restart
  - pattern: '^(?:=+ )?(?:[\d/]+|no) tests? collected\b.* in [\d.]+s'
    means: pytest only collected the tests. Take --collect-only off the command
  - pattern: '^=== coverage of the source ===\n\KNo line coverage: '
    means: coverage.py could not report on the source. Mend the file that it names, or omit it in its settings
  - pattern: '^=== coverage of the source ===\n\KToo old: '
    means: coverage.py 5 or later is needed. Upgrade it in the project's environment
exit_codes: [0, 1, 5]  # 5: there are no tests yet
noise: none
settings:
  files: [pytest.ini, .pytest.ini, pytest.toml, .pytest.toml]
  parts: [pyproject.toml tool.pytest project.entry-points.pytest11, 'setup.cfg tool:pytest', tox.ini pytest]
  options: [-c, --config-file, --cov-config]
  modules: [pytest, _pytest, pluggy, iniconfig, pytest_cov, xdist, improve_coverage]
  sees: ['*.py', '!test/', '!tests/', '!test_*.py', '!*_test.py', '!tests.py', '!conftest.py', '!/.*', '!/doc/',
         '!/docs/', '!/example/', '!/examples/', '!/bench/', '!/benchmark/', '!/benchmarks/', '!/testing/']
  uses: [coverage]
detect:
  language: python
  name: pytest
  order: 1
  default: true
  call: py\.?test
  settings: [pytest.ini, .pytest.ini, pytest.toml, .pytest.toml, pyproject.toml tool.pytest, 'setup.cfg tool:pytest',
             tox.ini pytest, conftest.py, test*/conftest.py, config/pytest.ini]
  package: pytest
  written_for: '^(?:import|from) pytest\b|^(?:async )?def test'
  program: pytest
  implied: [config/pytest.ini -c config/pytest.ini --rootdir .]
  plugins: pytest-(?!cov$).*
  valued: '-[mkcopnW]|--(?:cov|cov-config|cov-report|ds|ignore|ignore-glob|deselect|import-mode|doctest-glob|rootdir|basetemp|junit-?xml|dc|asyncio-mode|hypothesis-profile)'
  keep: '-[mkcop]|--(?:cov|cov-config|cov-branch|ds|ignore|ignore-glob|deselect|import-mode|pyargs|doctest-.*|benchmark-(?:skip|disable)|dc|(?:no-?)?migrations|asyncio-mode|hypothesis-profile)'
recipes:
  coverage:
    measure:
      command: >-
        python3 {{coverage}} -m pytest -rfEp --verbosity=-1 --maxfail=0 --tb=short --continue-on-collection-errors
        -p improve_coverage.only_tests {{arguments}} {{coverage_options}}
      only: &only >-
        python3 -m pytest -rfEp --verbosity=-1 --maxfail=0 --tb=short --continue-on-collection-errors --durations=20
        -p improve_coverage.only_tests {{arguments}} {{coverage_options}}
      report: &results {format: named-results, path: $IMPROVE_REPORTS/results.json, optional: true}
    worker: [doctest, auto]  # docstring examples first, then an agent if there is one
  tests:
    measure:
      command: >-
        python3 -m pytest ${IMPROVE_INJECTED:+-p improve_coverage.only_tests}
        -rfEp --verbosity=-1 --maxfail=0 --tb=short --continue-on-collection-errors {{arguments}}
      only: *only
      report: *results
      patterns:
        skipped:
          pattern: '^(?>(?:(?<add>\d+) (?:skipped|xfailed|deselected)|\d+(?: (?!in \d)[a-z]+)+)(?:, )?)++ in [\d.]+s(?: \(.*\))?$'
          pick: last
      exit_codes: [0, 1]  # finding no tests is not success
