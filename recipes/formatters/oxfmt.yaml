command: oxfmt --no-error-on-unmatched-pattern {{options}}
protect: [.oxfmtrc*, oxfmt.config.*, .prettierignore]
detect:
  language: javascript
  name: Oxfmt
  call: oxfmt
  package: oxfmt
  program: oxfmt
  valued: '-c|--(?:config|ignore-path|threads)'
  drop: '--(?:check|list-different|write|no-error-on-unmatched-pattern)'
  supplied: true
