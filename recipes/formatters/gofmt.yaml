command: gofmt -w {{options}}
suffixes: [go]
detect:
  language: go
  name: gofmt
  default: true  # Go has one layout, and no settings for it
  hooks: [go-fmt, gofmt]
  call: gofmt|go fmt
  program: gofmt
  drop: '(?!-s$).*'
