description: XO, in ESLint's default format
extends: eslint
program: xo
command: xo --reporter stylish
settings:
  files: [xo.config.*, .xo-config*]
  parts: [package.json xo bin.xo]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '!node_modules/']
detect:
  language: javascript
  name: XO
  call: xo
  settings: [xo.config.*, .xo-config*, package.json xo]
  package: xo
  program: xo
  valued: --reporter
  drop: --(?:reporter|fix|open)
recipes:
  lint:
    measure:
      command: xo {{arguments}} --reporter stylish
    guards:
      - warnings <= best
