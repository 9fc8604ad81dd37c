description: Clear a Go module's go vet findings without breaking a test
goal: errors == 0
measure:
  preset: go-vet
  extent: [files]  # a build tag cannot hide a file
guards:
  - tests: go  # a test that already fails does not block the run
prompt: |
  Fix one group of related findings. Each points at a likely bug: make the code do what it was meant to.
salvage: true
max_cost: 5
