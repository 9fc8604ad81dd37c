description: Raise a Go module's statement coverage with tests that assert behaviour
extends: coverage
measure: {preset: go}
