description: golangci-lint, in its text format
program: golangci-lint
# By default it shows only so many findings of a kind, and fixing one would bring up the next.
command: golangci-lint run --max-issues-per-linter 0 --max-same-issues 0 --issues-exit-code 1 --fix=false
patterns:
  errors: {pattern: '^\S+?:\d+(?::\d+)?: .* \([\w-]+\)$', pick: count}
# A clean run of version 1 prints nothing, so there is nothing to require.
reject:
  - pattern: '\(typecheck\)$|^level=(?:warning|error) msg=.*(?:typechecking error|Can.t run linter)'
    means: a package does not build, which hides its findings. Mend the error that `go test ./...` shows
  - pattern: '\bgolangci-lint: (?:command )?not found$'
    means: golangci-lint is not installed. Install it, or run the recipe lint-go, which uses go vet
exit_codes: [0, 1]
findings: [errors]
noise: none
settings:
  files: [.golangci.*]
  options: [-c, --config]
  uses: [staticcheck, go-vet]
detect:
  language: go
  name: golangci-lint
  order: 1
  hooks: [golangci-lint, golangci-lint-full]
  call: golangci-lint run
  actions: ['golangci/golangci-lint-action golangci-lint run {args}']
  settings: [.golangci.*]
  program: golangci-lint run
  valued: '-[cED]|--(?:config|enable|disable|build-tags|timeout|out-format)'
  keep: '-[cED]|--(?:config|enable|disable|build-tags|timeout)'
recipes:
  lint:
    measure:
      command: >-
        golangci-lint run {{arguments}} --max-issues-per-linter 0 --max-same-issues 0 --issues-exit-code 1 --fix=false
