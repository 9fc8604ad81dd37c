description: codespell's misspellings
program: codespell
command: codespell
patterns:
  errors: {pattern: '^\S.*?: \S+ ==> \S', pick: count}
# A clean run prints nothing, so there is nothing to require.
reject:
  - pattern: '\bcodespell: (?:command )?not found$'
    means: codespell is not installed
    missing: {pip: codespell}
  - pattern: '^usage: codespell '
    means: codespell refused its options or settings. Mend the error in its output
exit_codes: [0, 65]
findings: [errors]
noise: none
settings:
  files: [.codespellrc]
  parts: [pyproject.toml tool.codespell, setup.cfg codespell]
  options: [--config, --toml, -I, --ignore-words, -x, --exclude-file]
detect:
  language: python
  name: codespell
  only_a_gate: true
  hooks: [codespell]
  call: codespell
  package: codespell
  program: codespell
  valued: '-[DILSqrxiABC]|--(?:dictionary|builtin|ignore-(?:words|words-list|regex|multiline-regex)|uri-[\w-]+|regex|skip|exclude-file|interactive|quiet-level|config|toml|(?:after-|before-)?context)'
  drop: '-[wicsABC]|--(?:write-changes|interactive|enable-colors|summary|(?:after-|before-)?context)'
  everything: $(git ls-files)
  hook_files: ['*']
  supplied: true
recipes:
  lint:
    measure:
      command: codespell {{arguments}}
