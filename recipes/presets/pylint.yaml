description: Pylint. `errors` and `warnings` are its E and W messages; `messages` adds conventions and refactorings
program: pylint
# Tracked files, because --recursive would walk into a virtual environment. --verbose counts them.
command: pylint --verbose --output-format=text $(git ls-files '*.py')
patterns:
  errors: {pattern: '^\S.*?:\d+:(?:\d+: | \[)E\d{4}[:(]', pick: count}
  warnings: {pattern: '^\S.*?:\d+:(?:\d+: | \[)W\d{4}[:(]', pick: count}
  messages: {pattern: '^\S.*?:\d+:(?:\d+: | \[)[CREW]\d{4}[:(]', pick: count}
  score: {pattern: '^Your code has been rated at (-?[\d.]+)/10', pick: last}
  files: {pattern: '^Checked (\d+) files', pick: last}
# With -E or --score=n a clean run prints nothing, so there is nothing to require.
reject:
  - pattern: '^\S.*?:\d+:(?:\d+: | \[)E0001[:(]'
    means: pylint could not parse a file, which hides its messages. Mend the file, or ignore it
  - pattern: '^\S.*?:\d+:(?:\d+: | \[)(?:F\d{4}|E001[345])[:(]'
    means: pylint could not load a module, a plugin or its settings. Mend what the message names
  - pattern: '^\S+ (?:(?:line )?\d+: )?(?:\S*pylint: (?:command )?not found|No module named pylint)$'
    means: pylint is not installed
    missing: {pip: pylint}
  - pattern: '^(?:  File ".*/pylint/|usage: pylint|No files to lint)'
    means: pylint failed, or checked nothing. Check the command's options and paths
  - pattern: '^\*{13} Module .*\n(?!\S.*?:\d+:(?:\d+: | \[)[A-Z]\d{4}[:(])|^ +"message(?:-id|Id)": '
    means: pylint's messages are in a layout of their own. Run it without --output-format and msg-template
exit_codes: [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30]  # a bit for each kind; 1 is fatal
findings: [messages]
noise: none
settings:
  files: [pylintrc, .pylintrc, pylintrc.toml, .pylintrc.toml]
  parts: [pyproject.toml tool.pylint, 'setup.cfg pylint*', 'tox.ini pylint*']
  options: [--rcfile]
  modules: [pylint, astroid]
  sees: ['*.py']
detect:
  language: python
  name: Pylint
  order: 3
  hooks: [pylint]
  call: pylint
  settings: [pylintrc, .pylintrc, pylintrc.toml, .pylintrc.toml, pyproject.toml tool.pylint]
  package: pylint
  program: pylint
  valued: '-[fdejrs]|--(?:output-format|output|msg-template|rcfile|disable|enable|ignore[\w-]*|load-plugins|jobs|fail-[\w]+|reports|score|recursive)'
  drop: '-[frv]|-r[yn]|--(?:output-format|output|msg-template|reports|exit-zero|verbose)'
  everything: $(git ls-files '*.py')
  hook_files: ['*.py']
  plugins: pylint-.*|astroid
  supplied: true
recipes:
  lint:
    goal: messages == 0
    measure:
      command: >-
        pylint --verbose --output-format=text --msg-template='{path}:{line}:{column}: {msg_id}: {msg} ({symbol})'
        {{arguments}}
      extent: [files]
