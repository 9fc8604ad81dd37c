command: biome format --write --no-errors-on-unmatched --files-ignore-unknown=true {{options}}
protect: [biome.json, biome.jsonc]
detect:
  language: javascript
  name: Biome's formatter
  hooks: [biome-format]
  call: biome format
  package: '@biomejs/biome'
  program: biome format
  valued: '--(?:reporter|max-diagnostics|config-path|colors|diagnostic-level|since|indent-(?:style|width)|line-width)'
  drop: '--(?:write|fix|reporter|max-diagnostics|colors|staged|changed|since|verbose|no-errors-on-unmatched|files-ignore-unknown)'
  supplied: true
