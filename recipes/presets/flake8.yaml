description: Flake8
program: flake8
command: flake8 --format=default
patterns:
  errors:
    - {pattern: '^\S.*?:\d+:(?:\d+: [A-Z]+\d+| \[[A-Z]+\d+\]) ', pick: count}
    # With -q there are only the rows of --statistics, or the number from --count.
    - {pattern: '^(\d+) +[A-Z]+\d+ ', pick: sum}
    - {pattern: '\A(?:.+\.pyi?\n)*+(\d+)\n\Z', pick: last}
# A clean run prints nothing, so there is nothing to require.
reject:
  - pattern: '^(?:\S.*?:\d+:(?:\d+: | \[)|\d+ +)E(?:999|902)\b'
    means: flake8 could not read or parse a file, which hides its findings. Mend the file, or exclude it
  - pattern: '^\S+ (?:(?:line )?\d+: )?(?:\S*flake8: (?:command )?not found|No module named flake8)$'
    means: flake8 is not installed
    missing: {pip: flake8}
  - pattern: '^(?:  File ".*/flake8/|\w+Error: .*\n\Z|flake8: error: |There was a critical error)'
    means: flake8 failed. Mend the option, setting or plugin that its output names
  - pattern: '\A(?:\S+\.pyi?\n)++\Z'
    means: flake8 named only the files. Take -q off the command, or add --count
exit_codes: [0, 1]
findings: [errors]
noise: none
settings:
  files: [.flake8]
  parts: ['setup.cfg flake8*', 'tox.ini flake8*', pyproject.toml tool.flake8]
  options: [--config, --append-config]
  modules: [flake8, pyflakes, pycodestyle, mccabe]
  sees: ['*.py', '!.tox/', '!.nox/', '!.eggs/', '!*.egg/', '!CVS/']
detect:
  language: python
  name: Flake8
  order: 2
  hooks: [flake8]
  call: p?flake8
  actions: ['py-actions/flake8 flake8@{flake8-version} {args} {path}']
  settings: [.flake8, setup.cfg flake8, tox.ini flake8, pyproject.toml tool.flake8]
  package: flake8
  program: flake8
  valued: '--(?:format|output-file|(?:extend-)?(?:select|ignore|exclude)|(?:append-)?config|max-[\w-]+|per-file-ignores)'
  drop: '-q+|-v+|--(?:format|output-file|count|statistics|show-source|quiet|verbose|tee|exit-zero|benchmark)'
  # Flake8 would walk into a virtual environment, so it gets the folders and files that hold tracked code.
  everything: $(git ls-files '*.py' | cut -d/ -f1 | sort -u)
  hook_files: ['*.py']
  plugins: flake8-.*|pep8-naming|wemake-python-styleguide|darglint|dlint|pyflakes|pycodestyle
  supplied: true
recipes:
  lint:
    measure:
      command: |-
        echo "Python files: $(git ls-files '*.py' | wc -l)"
        {{program}} --format=default {{arguments}}
      patterns:
        files: {pattern: '^Python files: *(\d+)$', pick: first}
      extent: [files]
