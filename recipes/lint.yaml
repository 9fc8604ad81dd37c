description: Clear a Python project's Ruff findings without breaking a test
goal: errors == 0
measure:
  preset: ruff  # with the project's own Ruff settings
  # The files are counted, because Ruff prints the same for a clean run as for one with every file excluded.
  command: |-
    echo "Files to check: $(ruff check --show-files 2>/dev/null | grep -vc '\.toml$')"
    ruff check --no-fix --no-fix-only --output-format concise
  patterns:
    files: {pattern: '^Files to check: *(\d+)$', pick: last}
  extent: [files]
guards:
  - tests: pytest  # a test that already fails does not block the run
prompt: |
  Fix one group of related findings. Keep the behaviour, and the oldest supported Python, as they are.
worker: [ruff, auto]  # free fixes first, then an agent if there is one. For more: {use: ruff, unsafe: true}
salvage: true
max_cost: 5
