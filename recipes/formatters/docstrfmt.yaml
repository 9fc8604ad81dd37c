command: docstrfmt --ignore-cache {{options}}
suffixes: [py, rst]
detect:
  language: python
  name: docstrfmt
  order: 7
  hooks: [docstrfmt]
  call: docstrfmt
  package: docstrfmt
  program: docstrfmt
  valued: '-[belpstwx]|--(?:bullet-list-marker|(?:extend-)?exclude|file-type|indent-width|line-length|ordered-marker|pyproject-config|section-adornments)'
  drop: '-[ciqv]|--(?:check|ignore-cache|quiet|verbose)'
  supplied: true
