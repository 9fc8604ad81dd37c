command: ruff format --force-exclude {{options}}
suffixes: [py, pyi, ipynb]
detect:
  language: python
  name: ruff format
  hooks: [ruff-format]
  call: ruff format
  actions:
    - astral-sh/ruff-action ruff@{version} {args:check} {src}
    - chartboost/ruff-action ruff@{version} {args:check} {src}
  package: ruff
  program: ruff format
  valued: '--(?:config|(?:extend-)?exclude|line-length|target-version|output-format|cache-dir)'
  drop: '-[qsv]|--(?:check|diff|quiet|silent|verbose|force-exclude|output-format|exit-.*)'
  supplied: true
