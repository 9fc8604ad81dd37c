description: go vet
program: go +vet
# vet prints some build errors exactly like findings, so the packages and their tests are compiled first.
command: |-
  go list -export -deps -test ./... >/dev/null || { s=$?; echo 'The packages do not build'; exit $s; }
  go list -f '{{len .GoFiles}} {{len .CgoFiles}} {{len .TestGoFiles}} {{len .XTestGoFiles}}' ./... |
    awk '{ n += $1 + $2 + $3 + $4 } END { print "Files to check:", n + 0 }'
  go vet ./...
patterns:
  errors: {pattern: '^\S.*?\.(?:go|s):\d+(?::\d+)?: ', pick: count}
  files: {pattern: '^Files to check: (\d+)$', pick: last}
# A clean run prints nothing, so there is nothing to require.
reject:
  - pattern: |-
      (?x) ^(?:vet(?:\.exe)?:\ |The\ packages\ do\ not\ build$|package\ \S+\n\timports\ |found\ packages\ )
      | ^\S++(?<=\.go:\d+:\d+:)\ (?:expected\ ['\w]|syntax\ error|undefined:|illegal\ |invalid\ (?:import|character)
        |(?:\w+\ ){1,3}not\ terminated|package\ \S+\ is\ not\ in\ |no\ required\ module|missing\ (?:go\.sum|function\ body|import)
        |cannot\ find\ (?:module|package)|pattern\ \S+:\ |use\ of\ internal\ package|import\ "\S+"\ is\ a\ program
        |[^\s@]++@v\S+:\ |module\ lookup\ disabled)
    means: a package does not build, which hides its findings. Mend the error that `go test ./...` shows
  - pattern: '^(?:go: (?!downloading|finding|found|extracting)|pattern \S+: |no (?:packages to vet|Go files in))'
    means: go vet checked nothing. Run it in a folder with a valid go.mod and Go files
  - pattern: '^\S+ (?:(?:line )?\d+: )?go: (?:command )?not found$'
    means: go is not installed, or not on PATH
  - pattern: '^\t+"posn": '
    means: go vet printed JSON. Take -json off the command
exit_codes: [0, 1, 2]  # older versions exit 2 on findings
findings: [errors]
noise: none
settings:
  sees: ['*.go', '!_*', '!.*', '!testdata/', '!vendor/', '!*_windows.go', '!*_plan9.go', '!*_js.go', '!*_wasip1.go',
         '!*_aix.go', '!*_android.go', '!*_ios.go', '!*_freebsd.go', '!*_netbsd.go', '!*_openbsd.go', '!*_dragonfly.go',
         '!*_solaris.go', '!*_illumos.go', '!*_wasm.go', '!*_386.go', '!*_arm.go', '!*_mips.go', '!*_s390x.go']
  uses: [go]
detect:
  language: go
  name: go vet
  default: true
  enforced_by: go vet\b
recipes:
  lint:
    measure:
      extent: [files]  # a build tag cannot hide a file
    hint: |
      Each finding points at a likely bug: make the code do what it was meant to.
