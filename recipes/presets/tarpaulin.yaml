description: cargo-tarpaulin's line coverage. Written from the shape of its output, and not run against the tool
program: 'cargo(?: +\+\S+)?[ -]+tarpaulin'
command: cargo tarpaulin --workspace --no-fail-fast
# Each test binary prints its own result. A branch that ends in (*SKIP)(*F) passes over what a failing test printed.
patterns:
  coverage: {pattern: '^([\d.]+)% coverage, \d+/\d+ lines covered(?:, [-+]?[\d.]+% change in coverage)?$', pick: last}
  lines: {pattern: '^[\d.]+% coverage, \d+/(\d+) lines covered(?:, [-+]?[\d.]+% change in coverage)?$', pick: last}
  pass:
    pattern: |-
      (?x) ^----\ .+\ stdout\ ----\n (?:(?!(?:failures|successes):\n\ {4}\S).*\n)*+ (*SKIP)(*F)
      | ^test\ result:\ \w+\.\ (\d+)\ passed;\ \d+\ failed;\ \d+\ ignored;
    pick: sum
  fail:
    pattern: |-
      (?x) ^----\ .+\ stdout\ ----\n (?:(?!(?:failures|successes):\n\ {4}\S).*\n)*+ (*SKIP)(*F)
      | ^test\ result:\ \w+\.\ \d+\ passed;\ (\d+)\ failed;\ \d+\ ignored;
    pick: sum
# A doctest's name leaves out its line number, which an edit above it would change.
passed: |-
  (?x) ^----\ .+\ stdout\ ----\n (?:(?!(?:failures|successes):\n\ {4}\S).*\n)*+ (*SKIP)(*F)
  | ^(?>.*?\btest\ )(\S++(?:\ -\ (?!\(line|should\ panic)[^(\n]{1,200}?(?=\ \(line))?)(?:(?:\ -)?\ \(line\ \d+\))?(?:\ -\ [a-z\ ]{1,12})?\ \.\.\.\ ok$
failed: |-
  (?x) ^----\ .+\ stdout\ ----\n (?:(?!(?:failures|successes):\n\ {4}\S).*\n)*+ (*SKIP)(*F)
  | ^(?>.*?\btest\ )(\S++(?:\ -\ (?!\(line|should\ panic)[^(\n]{1,200}?(?=\ \(line))?)(?:(?:\ -)?\ \(line\ \d+\))?(?:\ -\ [a-z\ ]{1,12})?\ \.\.\.\ FAILED$
  | ^(\S+)\ ---\ FAILED$
require:
  - pattern: '^[\d.]+% coverage, \d+/[1-9]\d* lines covered'
    means: tarpaulin printed no total. Mend the build error or the failing test in its output
reject:
  - pattern: '^error: no such command: .tarpaulin'
    means: tarpaulin is not installed. Run `cargo install cargo-tarpaulin`
  - pattern: |-
      (?x) ^----\ .+\ stdout\ ----\n (?:(?!(?:failures|successes):\n\ {4}\S).*\n)*+ (*SKIP)(*F)
      | ^\ \ process\ didn't\ exit\ successfully:\ .*\(signal:
      | ^running\ \d+\ tests?\n (?:(?!^test\ result:\ |^(?:failures|successes):$|^running\ \d+\ tests?$)(?s:.)){0,200000}+ (?:running\ |\Z)
    means: >-
      a test crashed or ended its process, so the rest of that binary did not run. Mend it, or mark it `#[ignore]`
exit_codes: [0, 1]
noise: none
settings:
  files: [tarpaulin.toml, .tarpaulin.toml]
  options: [--config]
  sees: ['*.rs', '!tests/', '!target/']
  uses: [cargo]
detect:  # no sign, so it is used only where a recipe names it
  language: rust
  name: cargo tarpaulin
recipes:
  coverage:
