description: pycodestyle
extends: flake8
program: pycodestyle
command: pycodestyle --format=default $(git ls-files '*.py')
settings:
  parts: [setup.cfg pycodestyle pep8, tox.ini pycodestyle pep8]
  options: [--config]
  modules: [pycodestyle]
  sees: ['*.py']
detect:
  language: python
  name: pycodestyle
  call: pycodestyle
  package: pycodestyle
  program: pycodestyle
  valued: '--(?:format|select|ignore|exclude|config|max-[\w-]+)'
  drop: '-q+|-v+|--(?:format|count|statistics|show-source|show-pep8|quiet|verbose|first)'
  everything: $(git ls-files '*.py' | cut -d/ -f1 | sort -u)
  supplied: true
recipes:
  lint:
    measure:
      command: pycodestyle --format=default {{arguments}}
