description: Biome's check, lint or ci
program: biome
# Biome counts every finding but shows 20, and a parse error among the others would go unseen.
command: npx --no-install @biomejs/biome check . --max-diagnostics=none
patterns:  # a count of zero has no line; the second pattern of each is for the JSON reporter
  errors:
    - {pattern: '^Found (\d+) errors?\.$', pick: sum}
    - {pattern: '^\{"summary":\{.{0,200}?"errors":(\d+)', pick: sum, default: 0}
  warnings:
    - {pattern: '^Found (\d+) warnings?\.$', pick: sum}
    - {pattern: '^\{"summary":\{.{0,200}?"warnings":(\d+)', pick: sum, default: 0}
  problems:  # both
    - {pattern: '^Found (\d+) (?:error|warning)s?\.$', pick: sum}
    - {pattern: '^\{"summary":\{.{0,200}?"errors":(?<add>\d+),"warnings":(?<add>\d+)', pick: sum, default: 0}
  files:
    - {pattern: '^(?:Checked|Formatted) (\d+) files? in \d', pick: sum}
    - {pattern: '^\{"summary":\{"changed":(?<add>\d+),"unchanged":(?<add>\d+)', pick: sum}
require:
  - pattern: '^(?:Checked|Formatted) \d+ files? in \d|^\{"summary":\{"changed":'
    means: Biome did not print its summary. Check the command, and use the default, concise, summary or json reporter
reject:
  - pattern: '^npm (?:error|ERR!) npx canceled due to missing packages.*biome@|^error: Could not find an existing ''biome'' binary|\bbiome: (?:command )?not found$'
    means: Biome is not installed
    missing: {npm: '@biomejs/biome'}
  - pattern: '^  [×✖] Biome exited because the configuration resulted in errors'
    means: Biome refused its settings. Mend biome.json, or run `biome migrate` after an upgrade
  - pattern: '^(?:\S.*? |reporter/)parse ━|^[×✖] \S++ parse: |"category":"parse"'
    means: Biome could not parse a file, which hides its findings. Mend the file, or exclude it in biome.json
  - pattern: '^(?:Checked|Formatted) 0 files in|^  [×✖] No files were processed'
    means: Biome checked nothing. Check the paths, and what biome.json includes
exit_codes: [0, 1]
findings: [errors, warnings]  # --error-on-warnings exits 1 with no error
extent: [files]
noise: none
settings:
  files: [biome.json, biome.jsonc, .biome.json, .biome.jsonc, .editorconfig]
  parts: [package.json bin.biome]
  options: [--config-path]
  sees: ['*.[jt]s', '*.[cm][jt]s', '*.[jt]sx', '*.json', '*.jsonc', '*.css', '!node_modules/']
detect:
  language: javascript
  name: Biome
  order: 2
  call: biome (?:check|lint|ci)
  settings: [biome.json, biome.jsonc, .biome.json, .biome.jsonc]
  package: '@biomejs/biome'
  program: biome check
  valued: '--(?:reporter|max-diagnostics|config-path|colors|diagnostic-level|only|skip)'
  drop: '--(?:write|fix|unsafe|apply|apply-unsafe|reporter|max-diagnostics|colors|staged|changed|verbose)'
  everything: .
  fails_on_warnings: --error-on-warnings
  hides_warnings: '--diagnostic-level[ =]error'
  supplied: true
recipes:
  lint:
    measure:
      command: '{{program}} {{arguments}} --max-diagnostics=none'  # to `check`, a badly formatted file is one error
    guards:
      - warnings <= best
    protect: [biome.json, biome.jsonc, bunfig.toml, .gitignore, .ignore]
    worker: [biome, auto]  # free fixes first, then an agent if there is one
