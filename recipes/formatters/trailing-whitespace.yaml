command: trailing-whitespace-fixer {{options}}
detect:
  language: python
  name: trailing-whitespace
  order: 8
  hooks: [trailing-whitespace]
  call: trailing-whitespace-fixer
  package: pre-commit-hooks
  program: trailing-whitespace-fixer
  valued: --(?:markdown-linebreak-ext|chars)
  supplied: true
