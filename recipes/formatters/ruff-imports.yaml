# Ruff sorts imports as a lint rule. This changes nothing unless the project has turned that rule on.
command: ruff check --force-exclude {{options}} --fix-only --fixable I
suffixes: [py, pyi]
detect:
  language: python
  name: Ruff's import rules
  order: 2  # before the formatters of whole files
  hooks: [ruff, ruff-check]
  call: ruff check
  actions:
    - astral-sh/ruff-action ruff@{version} {args:check} {src}
    - chartboost/ruff-action ruff@{version} {args:check} {src}
  package: ruff
  program: ruff check
  valued: '-o|--(?:output-(?:format|file)|format|(?:extend-)?(?:select|ignore|exclude|fixable|unfixable)|config|target-version|line-length)'
  keep: '--(?:(?:extend-)?(?:select|ignore|exclude)|config|target-version|line-length|preview)'
  supplied: true
