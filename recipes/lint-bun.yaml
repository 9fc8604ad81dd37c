description: Clear a Bun project's Biome errors without breaking a test
goal: errors == 0
measure:
  preset: biome  # with the project's own Biome settings; a badly formatted file is one error
  command: bun x --no-install biome check . --max-diagnostics=none
  extent: [files]
guards:
  - warnings <= best
  - tests: bun  # a test that already fails does not block the run
protect: [biome.json, biome.jsonc, bunfig.toml, .gitignore, .ignore]
prompt: |
  Fix one group of related errors. Keep the behaviour as it is, and add no biome-ignore comment.
worker: [biome, auto]  # free fixes first, then an agent if there is one
salvage: true
max_cost: 5
