# BENCHMARK='python3 bench.py' RESULTS='python3 bench.py' improve run benchmark
description: Make the command in the variable BENCHMARK faster, without breaking a test
goal: minimize seconds
measure:
  preset: hyperfine
  # RESULTS says that the inputs come from IMPROVE_SEED. Each is then timed once, so no cache can know it.
  command: |-
    runs=--warmup=1
    if [ -n "$RESULTS" ]; then runs=--runs=1; fi
    hyperfine $runs --style basic ${IMPROVE_REPORTS:+--export-json="$IMPROVE_REPORTS/hyperfine.json"} -- "${BENCHMARK:?is not set}"
  resolution: 5%
env: {BENCHMARK: $BENCHMARK, RESULTS: $RESULTS}  # so that a path into your checkout is noticed
min_delta: 3%  # less is rarely worth a review
guards:
  # Doing less is the easiest way to be fast. Set CHECK to a command that passes only if the results are right.
  - run: |-
      if [ -n "$CHECK" ]; then sh -c "$CHECK"
      elif [ -f go.mod ]; then go test ./...
      elif [ -f Cargo.toml ]; then cargo test --workspace
      elif grep -qs '"test":' package.json; then npm test
      elif git ls-files | grep -Eq '(^|/)(test_.*|.*_test)\.py$'; then python3 -m pytest -q
      fi
  # Tests know few inputs. This compares the results for new ones.
  - same_output: sh -c "${RESULTS:?set it to print results for inputs made from IMPROVE_SEED}"
    optional: true
# The benchmarks and the tests.
protect: [bench/, benches/, benchmark/, benchmarks/, bench.*, bench_*, benchmark.*, benchmark_*,
          tests/, test/, testdata/, __tests__/, test_*.py, conftest.py, '*_test.*', '*.test.*', '*.spec.*']
prompt: |
  Profile the timed command, then make one change where it spends the most time. Keep its results as they are.
  Do not change the benchmark itself, special-case its input, or keep results from one run to the next.
max_cost: 5
