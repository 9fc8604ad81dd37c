command: end-of-file-fixer
detect:
  language: python
  name: end-of-file-fixer
  order: 9
  hooks: [end-of-file-fixer]
  call: end-of-file-fixer
  package: pre-commit-hooks
  program: end-of-file-fixer
  supplied: true
