description: cargo-llvm-cov's line coverage, and the tests that it runs
program: 'cargo(?: +\+\S+)?[ -]+llvm-cov'
# Without --ignore-run-fail, one failing test means no table.
command: cargo llvm-cov --workspace --ignore-run-fail --show-missing-lines
# Each test binary prints its own result. A branch that ends in (*SKIP)(*F) passes over what a failing test printed.
patterns:
  # Lines are the third group of columns, after regions and functions.
  coverage: {pattern: '^TOTAL(?: +\d+ +\d+ +(?:[\d.]+%|-)){2} +\d+ +\d+ +([\d.]+)%(?: +\d+ +\d+ +(?:[\d.]+%|-)){0,2} *$', pick: last}
  lines: {pattern: '^TOTAL(?: +\d+ +\d+ +(?:[\d.]+%|-)){2} +(\d+) +\d+ +[\d.]+%(?: +\d+ +\d+ +(?:[\d.]+%|-)){0,2} *$', pick: last}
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
  - pattern: '^(?:TOTAL +\d|test result: \w+\. \d+ passed; )'
    means: cargo-llvm-cov printed neither test results nor its table. Mend the error in its output
reject:
  - pattern: '^error: no such command: .llvm-cov'
    means: cargo-llvm-cov is not installed. Run `cargo install cargo-llvm-cov`
  - pattern: '^error: failed to find llvm-tools'
    means: LLVM's tools are not installed. Run `rustup component add llvm-tools-preview`
  - pattern: '^Filename .* Instantiations '
    means: the table has columns for instantiations where those for lines belong. Take that option off LLVM_COV_FLAGS
  - pattern: |-
      (?x) ^----\ .+\ stdout\ ----\n (?:(?!(?:failures|successes):\n\ {4}\S).*\n)*+ (*SKIP)(*F)
      | ^error:\ could\ not\ compile\ 
    means: the code did not compile, so its tests did not run. Mend the error in the output
  - pattern: |-
      (?x) ^----\ .+\ stdout\ ----\n (?:(?!(?:failures|successes):\n\ {4}\S).*\n)*+ (*SKIP)(*F)
      | ^\ \ process\ didn't\ exit\ successfully:\ .*\(signal:
      | ^running\ \d+\ tests?\n (?:(?!^test\ result:\ |^(?:failures|successes):$|^running\ \d+\ tests?$)(?s:.)){0,200000}+ (?:running\ |\Z)
    means: >-
      a test crashed or ended its process, so the rest of that binary did not run. Mend it, or mark it `#[ignore]`
  - pattern: |-
      (?x) ^----\ .+\ stdout\ ----\n (?:(?!(?:failures|successes):\n\ {4}\S).*\n)*+ (*SKIP)(*F)
      | ^error:\ (?:doc)?test\ failed,\ to\ rerun.*\n
        (?!(?:.*\n)*?(?:error:\ (?:\d+\ targets?|(?:doc)?test)\ failed|\ +(?:Running|Doc-tests)\ |running\ \d))
    means: cargo stopped at the first test binary that failed. Add --ignore-run-fail
exit_codes: [0, 1, 101]  # 1: below --fail-under-lines
noise: none
settings:
  sees: ['*.rs', '!tests/', '!examples/', '!benches/', '!target/', '!tests.rs', '!*[_-]tests.rs']
  uses: [cargo]
detect:
  language: rust
  name: cargo llvm-cov
  default: true
  call: cargo llvm-cov(?! clean| report)
  valued: -F|--features
  keep: -F|--(?:all-|no-default-)?features
recipes:
  coverage:
    measure:
      # Every crate of the workspace counts, tested or not.
      command: |-
        cargo llvm-cov --workspace {{options}} --ignore-run-fail --show-missing-lines || exit
        cargo llvm-cov report --package '*' --lcov --output-path "$IMPROVE_REPORTS/lcov.info"
      only: cargo test --workspace {{options}} --tests --no-fail-fast -- $IMPROVE_TEST_NAMES
      report: {format: lcov, path: $IMPROVE_REPORTS/lcov.info}
