# BENCHMARK='python3 bench.py' RESULTS='python3 bench.py' CHECK='pytest -q' improve run benchmark
# The three commands are written into the recipe as it is loaded, so a run keeps them.
description: Make the command in the variable BENCHMARK faster, without breaking a test
goal: minimize seconds
measure:
  preset: hyperfine
  resolution: 5%
env: {BENCHMARK: $BENCHMARK}  # so that a path into your checkout is noticed
min_delta: 3%  # less is rarely worth a review
guards:
  # Doing less is the easiest way to be fast. CHECK takes the place of this, and RESULTS adds a `same_output` guard.
  - run: |-
      if [ -f go.mod ]; then go test ./...
      elif [ -f Cargo.toml ]; then cargo test --workspace
      elif grep -qs '"test":' package.json; then npm test
      elif git ls-files | grep -Eq '(^|/)(test_.*|.*_test)\.py$'; then python3 -m pytest -q
      fi
# The benchmarks and the tests.
protect: [bench/, benches/, benchmark/, benchmarks/, bench.*, bench_*, benchmark.*, benchmark_*,
          tests/, test/, testdata/, __tests__/, test_*.py, conftest.py, '*_test.*', '*.test.*', '*.spec.*']
prompt: |
  Profile the timed command, then make one change where it spends the most time. Keep its results as they are.
  Do not change the benchmark itself, special-case its input, or keep results from one run to the next.
max_cost: 5
