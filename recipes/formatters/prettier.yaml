command: prettier --write --ignore-unknown {{options}}
protect: [.prettierrc*, prettier.config.*, .prettierignore]
detect:
  language: javascript
  name: Prettier
  hooks: [prettier]
  call: prettier
  package: prettier
  program: prettier
  valued: '--(?:config(?:-precedence)?|ignore-path|plugin|parser|log-?level|cache-(?:location|strategy)|print-width|tab-width|trailing-comma|end-of-line|arrow-parens|prose-wrap|quote-props)'
  drop: '-[clwu]|-[clwu]{2}|--(?:check|list-different|write|ignore-unknown|log-?level|cache.*)'
  supplied: true
