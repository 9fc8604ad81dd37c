description: Django's `manage.py test`, through a program of improve's that names each test
extends: unittest
program: improve_coverage\.named_tests +manage\.py
command: python3 -m improve_coverage.named_tests manage.py test --noinput
detect:
  language: python
  name: Django's
  order: 2
  call: (?:manage\.py|django(?:-admin)?) test
  settings: [manage.py]
  program: manage.py test
  valued: '-[ptkv]|--(?:settings|pythonpath|pattern|top-level-directory|tag|exclude-tag|testrunner|parallel|verbosity)'
  keep: '-[ptk]|--(?:settings|pythonpath|pattern|top-level-directory|tag|exclude-tag|testrunner)'
recipes:
  coverage:
    measure:
      command: python3 {{coverage}} -m improve_coverage.named_tests {{program}} --noinput {{arguments}}
      only: &plain python3 -m improve_coverage.named_tests {{program}} --noinput {{arguments}}
      report: &results {format: named-results, path: $IMPROVE_REPORTS/results.json, optional: true}
  tests:
    measure:
      command: *plain
      only: *plain
      report: *results
