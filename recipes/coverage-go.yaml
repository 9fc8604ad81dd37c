description: Raise a Go module's statement coverage with tests that assert behaviour
goal: coverage >= 80
measure:
  preset: go
  # -coverpkg counts every package, tested or not. The profile lists a block once for each test binary; awk merges
  # those and rounds down, so that 79.96 does not meet a goal of 80.
  command: |-
    profile=$(mktemp); trap 'rm -f "$profile"' EXIT
    go test -v -count=1 -vet=off -coverpkg=./... -coverprofile="$profile" ./...; status=$?
    go tool cover -func="$profile" | grep -v -e '100.0%$' -e '^total:'
    LC_ALL=C awk 'NR > 1 { size = $(NF - 1); hit = $NF; $NF = ""
                  if (!seen[$0]++) all += size; if (hit && !ran[$0]++) covered += size }
         END { if (all) printf "Coverage: %.2f%% of %d statements\n",
                               int(10000 * covered / all) / 100, all }' "$profile"
    exit $status
  patterns:
    coverage: {pattern: '^Coverage: ([\d.]+)% of \d+ statements$', pick: last}
    statements: {pattern: '^Coverage: [\d.]+% of (\d+) statements$', pick: last}
  extent: [statements]
guards:
  - fail <= best  # a test that already fails does not block the run
  - pass >= best
scope: ['*_test.go', testdata/]
prompt: |
  Add tests for the package with the most uncovered code. Follow the layout and style of the existing tests.
  Each new test must assert behaviour, so that a bug in the code would make it fail.
  If a test reveals a bug, leave that test out and describe the bug in your reply.
salvage: true
max_cost: 5
