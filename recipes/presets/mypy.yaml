description: mypy's type errors
program: mypy
# The folder is named only if the project's settings name no files, because it would overrule them.
command: |-
  if mypy 2>&1 | grep -q 'Missing target module'; then set -- .; fi
  mypy --error-summary "$@"
patterns:
  errors: {pattern: '^Found (\d+) errors? in \d+ files? \(checked \d+ source files?\)$', pick: sum, default: 0}
  files: {pattern: '^(?:Success: no issues found in|Found \d+ errors? in \d+ files? \(checked) (\d+) source file', pick: sum}
require:
  - pattern: '^(?:Success: no issues found in|Found \d+ errors? in \d+ files? \(checked) \d+ source file'
    means: mypy did not print its summary. Mend the error in its output, or add --error-summary
reject:
  - pattern: '^\S*python[\d.]*: No module named mypy$'
    means: mypy is not installed
    missing: {pip: mypy}
  - pattern: ': error: (?:Duplicate module named|Source file found twice)'
    means: mypy checked nothing, because two module names clash. Add __init__.py, or set `files` or `exclude`
  - pattern: '^Found \d+ errors? in \d+ files? \(errors prevented further checking\)'
    means: an error such as bad syntax stopped mypy, which hides the others. Mend it, or exclude the file
  - pattern: '^(?:\S*\.(?:ini|cfg|toml)): (?!\[|No \[mypy\] section|(?:note|warning|error): )'
    means: mypy could not parse its settings and went on without them. Mend that file
  - pattern: '^There are no \.py\[i\] files in'
    means: mypy checked nothing. Check the command's paths and the `exclude` setting
exit_codes: [0, 1]
findings: [errors]
noise: none
settings:
  files: [mypy.ini, .mypy.ini]
  parts: [pyproject.toml tool.mypy, 'setup.cfg mypy*']
  options: [--config-file]
  modules: [mypy, mypy_extensions]
  sees: ['*.py', '!.*', '!site-packages/', '!node_modules/']
  stubs: [.pyi .py]
detect:
  language: python
  name: mypy
  order: 1
  default: true
  hooks: [mypy]
  call: mypy
  settings: [mypy.ini, .mypy.ini, pyproject.toml tool.mypy, setup.cfg mypy]
  package: mypy
  program: mypy
  valued: '-[pmO]|--(?:config-file|python-version|platform|exclude|package|module|cache-dir|output|junit-xml|[\w-]+-report)'
  drop: '-O|--(?:output|junit-xml|[\w-]+-report|no-error-summary|install-types|non-interactive|pretty)'
  hook_files: ['*.py']
  hook_arguments: --ignore-missing-imports --scripts-are-modules
  supplied: true
recipes:
  types:
    measure:
      command: |-
        if mypy {{arguments}} 2>&1 | grep -q 'Missing target module'; then set -- .; fi
        mypy --error-summary {{arguments}} "$@"
      extent: [files]
    protect: [mypy.ini, .mypy.ini]
