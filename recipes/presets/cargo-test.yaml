description: cargo test, with doctests
program: 'cargo(?: +\+\S+)? +test'
command: cargo test --workspace --no-fail-fast
# Each test binary prints its own result. A branch that ends in (*SKIP)(*F) passes over what a failing test printed.
patterns:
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
  - pattern: '^test result: \w+\. \d+ passed; '
    means: cargo ran no tests. Mend the error in its output
reject:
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
    means: cargo stopped at the first test binary that failed. Add --no-fail-fast
exit_codes: [0, 101]
findings: [fail]
noise: none
settings: {uses: [cargo]}
detect:
  language: rust
  name: cargo test
  default: true
recipes:
  tests:
