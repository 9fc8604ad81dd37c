description: go test. Top-level tests count, and `coverage` is of statements
program: go +test
# With vet on, one finding would stop its package's tests.
command: go test -v -count=1 -vet=off ./...
patterns:
  coverage:
    - {pattern: '^total:\s+\(statements\)\s+([\d.]+)%$', pick: last}  # go tool cover -func
    # A package's own figure is the total only when the whole output names no second package.
    - pattern: |-
        (?x) \A (?=(?s:.){0,400000}+\Z) (?!(?>(?s:.*?)^(?:ok\ \ |FAIL|\?\ {3})?\t\S+\t){2})
        (?s:.*) (?:^|\t)coverage:\ ([\d.]+)%\ of\ statements
      pick: last
  # Subtests and logs are indented. A result may follow output that lacked its newline.
  pass:
    - {pattern: '--- PASS: [^\s/]+ \([\d.]+s\)$(?<!^ {4}.*)', pick: count}
    # Without -v no passing test is listed. Capturing a word leaves `pass` unread, where a count would say 0.
    - {pattern: '\A(?:(?!=== RUN|testing: warning: no tests|(?:ok|FAIL) *\t).*\n)*+(ok|FAIL) *\t', pick: first}
  fail: {pattern: '--- FAIL: [^\s/]+ \([\d.]+s\)$(?<!^ {4}.*)', pick: count}
passed: '--- PASS: ([^\s/]+) \([\d.]+s\)$(?<!^ {4}.*)'
failed: '--- FAIL: ([^\s/]+) \([\d.]+s\)$(?<!^ {4}.*)'
require:
  - pattern: '^(?:ok  |FAIL|\? {3})?\t\S+\t'
    means: go test printed no package's result. Run it in a folder with go.mod and Go files, and without -json
reject:
  - pattern: '^FAIL\t\S+ \[(?:build|setup) failed\]$'
    means: a package did not build, so its tests did not run. Mend the error in the output
  # Tests that ran to the end print a bare FAIL, somewhere after the previous package's result.
  - pattern: '^FAIL\t(?<!^FAIL\n(?:^(?!ok  \t|FAIL\t).*\n)*?FAIL\t)\S+\t[\d.]+s'
    means: a panic, a timeout or an exit cut a package's tests short. Mend that test, or leave it out with -skip
exit_codes: [0, 1]
findings: [fail]
noise: none
settings:
  files: [go.work]
  parts: [go.mod module go ignore]  # a nested module is no part of ./...
  sees: ['*.go', '!_*', '!.*', '!testdata/', '!vendor/', '!*_windows.go', '!*_plan9.go', '!*_js.go', '!*_wasip1.go',
         '!*_aix.go', '!*_android.go', '!*_ios.go', '!*_freebsd.go', '!*_netbsd.go', '!*_openbsd.go', '!*_dragonfly.go',
         '!*_solaris.go', '!*_illumos.go', '!*_wasm.go', '!*_386.go', '!*_arm.go', '!*_mips.go', '!*_s390x.go']
detect:
  language: go
  name: go test
  default: true
  call: go test
  program: go test
  valued: -(?:tags|coverpkg|coverprofile|covermode|run|bench|timeout)
  keep: -(?:tags|coverpkg)
recipes:
  coverage:
    measure:
      command: go test -v -count=1 -vet=off {{packages}} {{options}} -coverprofile="$IMPROVE_REPORTS/cover.out" ./...
      only: >-
        go test -v -count=1 -vet=off {{options}} -run "$IMPROVE_TEST_PATTERN" -shuffle="${IMPROVE_TEST_ORDER:-off}" ./...
      report: {format: go-cover, path: $IMPROVE_REPORTS/cover.out}
      extent: [statements]
    with_own_command:
      patterns:
        coverage: {pattern: '^Coverage: ([\d.]+)% of \d+ statements$', pick: last}
        statements: {pattern: '^Coverage: [\d.]+% of (\d+) statements$', pick: last}
  tests:
