description: Ruff's linter
program: ruff(?! +format)
# --no-fix, because a project's `fix = true` would make the measurement edit files.
command: ruff check --no-fix --no-fix-only --output-format concise
patterns:
  errors:
    - {pattern: '^Found \d+ errors? \(\d+ fixed, (\d+) remaining\)\.$', pick: last}
    - {pattern: '^Found (\d+) errors?\.$', pick: last}
    # -q leaves out the total. These are the rows of --statistics, then the full, concise and grouped layouts.
    - {pattern: '^ *(\d+)\t[\w -]+\t', pick: sum}
    - {pattern: '^ ++--> \S', pick: count}
    - {pattern: '^(?:\S.*?:\d+:\d+: | +(?:cell \d+:)?\d+:\d+ +)(?:[A-Z]+\d+ |[a-z][a-z\d-]+: )', pick: count}
require:
  # The summary or a finding; or, from a clean run with -q or of a Ruff before 0.3, nothing but warnings.
  - pattern: |-
      (?x) ^(?:All\ checks\ passed!|Found\ \d+\ errors?\b|\ *\d+\t[\w\ -]+\t|\ ++-->\ \S)
      | ^(?:\S.*?:\d+:\d+:\ |\ +(?:cell\ \d+:)?\d+:\d+\ +)(?:[A-Z]+\d+\ |[a-z][a-z\d-]+:\ )
      | \A(?:(?:Files\ to\ check:.*|warning:\ .*|\ \ -\ .*|(?i:exit)[^\d\n]{0,9}0)?\n)*+\Z
    means: ruff printed neither findings nor its summary. Use `--output-format concise`, or read JSON with `report`
reject:
  - pattern: "^error: invalid value 'concise' for '--output-format"
    means: >-
      this Ruff is older than 0.2. Upgrade it, or pin its version in the project's requirements, as in `ruff==0.1.15`.
      In a command of your own, take off `--output-format concise`
  - pattern: '^ruff failed$'
    means: ruff could not start. Mend the settings that its output names
  - pattern: '^(?:\S.*:\d+:\d+: | *+\d+:\d+ ++| *+\d+\t(?:[\w -]*+\t)?(?:\[.\] )?)?(?:invalid-syntax\b|syntax-error$|SyntaxError:|E999\s|E902\s|io-error\b)'
    means: ruff could not parse a file, which hides its findings. Mend the file, or exclude it
  - pattern: '^warning: Failed to lint '
    means: ruff could not read a file. Mend the path, or exclude it
  - pattern: '^warning: No Python files found'
    means: ruff checked nothing. Check the command's paths and the `exclude` settings
exit_codes: [0, 1]
findings: [errors]
noise: none
settings:
  files: [ruff.toml, .ruff.toml]
  parts: [pyproject.toml tool.ruff project.requires-python]  # the oldest Python decides which rules apply
  options: [--config]
  modules: [ruff]
  sees: ['*.py', '*.pyi', '*.ipynb', '!.*/', '!_build/', '!buck-out/', '!dist/', '!node_modules/', '!venv/',
         '!site-packages/', '!__pypackages__/']
detect:
  language: python
  name: Ruff
  order: 1
  default: true
  hooks: [ruff, ruff-check]
  call: 'ruff(?: check|(?! (?:format|clean|version|server|analyze)))'
  actions:
    - astral-sh/ruff-action ruff@{version} {args:check} {src}
    - chartboost/ruff-action ruff@{version} {args:check} {src}
  settings: [ruff.toml, .ruff.toml, pyproject.toml tool.ruff, config/ruff.toml]
  package: ruff
  program: ruff check --force-exclude
  implied: [config/ruff.toml --config config/ruff.toml]
  valued: '-o|--(?:output-(?:format|file)|format|(?:extend-)?(?:select|ignore|exclude|fixable|unfixable)|config|target-version|line-length)'
  drop: '-[oqsew]|--(?:output-.*|format|(?:no-)?(?:fix|fix-only|unsafe-fixes|show-fixes|show-source)|diff|statistics|quiet|silent|watch|exit-.*)'
  hook_files: ['*.py', '*.pyi', '*.ipynb', pyproject.toml]
  exclude: --extend-exclude
  since: [0.2.0 --output-format concise]
  supplied: true
recipes:
  lint:
    measure:
      # The files are counted, because Ruff prints the same for a clean run as for one with every file excluded.
      command: |-
        echo "Files to check: $(ruff check --show-files {{arguments}} 2>/dev/null | grep -vc '\.toml$')"
        ruff check --no-fix --no-fix-only {{since}} {{arguments}}
      patterns:
        files: {pattern: '^Files to check: *(\d+)$', pick: last}
      extent: [files]
    worker: [ruff, auto]  # free fixes first, then an agent if there is one
