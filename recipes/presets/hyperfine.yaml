description: hyperfine's mean time for one command. Its own command times the one in the variable BENCHMARK
program: hyperfine
# The export has every digit of the time. Before 1.18, the printed time has only tenths of a millisecond.
command: hyperfine --warmup 1 --style basic ${IMPROVE_REPORTS:+--export-json="$IMPROVE_REPORTS/hyperfine.json"} -- "${BENCHMARK:?is not set}"
report: {format: hyperfine, path: $IMPROVE_REPORTS/hyperfine.json, optional: true}
oldest: {version: '1.14', command: hyperfine --version}
patterns:
  # The unit changes with the time: 950 ms is faster than 1.05 s.
  seconds:
    - {pattern: '^  Time \((?:mean ± σ|abs ≡)\): +([\d.]+) s .*\[User: ', pick: last}
    - {pattern: '^  Time \((?:mean ± σ|abs ≡)\): +([\d.]+) ms .*\[User: ', pick: last, scale: 0.001}
    - {pattern: '^  Time \((?:mean ± σ|abs ≡)\): +([\d.]+) [µμ]s .*\[User: ', pick: last, scale: 0.000001}
require:
  - pattern: '^  Time \((?:mean ± σ|abs ≡)\): '
    means: hyperfine printed no time. Mend the error in its output, or take `--style none` off the command
  # This requires an absence: a `reject` would also bind a recipe that reads such output with its own patterns.
  - pattern: '\A(?!(?>(?s:.*?)^Benchmark #?\d+: ){2})'
    means: hyperfine timed several commands, so no one time is the answer. Give it one
reject:
  - pattern: '\bBENCHMARK: is not set$'
    means: there is no command to time. Put it in BENCHMARK, as in `BENCHMARK='python3 bench.py' improve run benchmark`
  - pattern: '^error: .*\bmicrosecond\b.*--time-unit'
    means: '`--time-unit microsecond` needs hyperfine 1.18 or later. Upgrade it, or take that option off the command'
  - pattern: '^Error: (?:Command terminated|Failed to run command)'
    means: the timed command failed. Run it by itself to see why
  - pattern: '^ *Warning: Ignoring non-zero exit code'
    means: the timed command failed, and failing early looks fast. Make it exit 0, and take -i off the command
exit_codes: [0]
noise: sample
