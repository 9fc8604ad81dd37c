# `check` sorts imports too.
command: biome check --write --linter-enabled=false --no-errors-on-unmatched --files-ignore-unknown=true {{options}}
protect: [biome.json, biome.jsonc]
detect:
  language: javascript
  name: Biome's formatter
  order: 4
  hooks: [biome-check, biome-ci]
  call: biome (?:check|ci)
  package: '@biomejs/biome'
  program: biome check
  valued: '--(?:reporter|max-diagnostics|config-path|colors|diagnostic-level|only|skip|since)'
  drop: '(?!--config-path$|--formatter-enabled$|--assist-enabled$).*'
  supplied: true
