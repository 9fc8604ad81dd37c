description: Ruff's linter
program: ruff(?! +format)
# --no-fix, because a project's `fix = true` would make the measurement edit files.
command: ruff check --no-fix --no-fix-only --output-format concise
patterns:
  errors:
    - {pattern: '^Found \d+ errors? \(\d+ fixed, (\d+) remaining\)\.$', pick: last}
    - {pattern: '^Found (\d+) errors?\.$', pick: last, default: 0}
require:
  - pattern: '^(?:All checks passed!|Found \d+ errors?\b)'
    means: ruff did not print its summary
reject:
  - pattern: '^(?:\S.*:\d+:\d+: | *\d+:\d+ +|\d+\s+)?(?:invalid-syntax\b|SyntaxError:|E999 |E902 )'
    means: ruff could not parse a file, which hides its findings. Mend the file, or exclude it
  - pattern: '^warning: No Python files found'
    means: ruff checked nothing
exit_codes: [0, 1]
findings: [errors]
