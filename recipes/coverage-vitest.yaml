description: Raise a Vitest project's line coverage with tests that assert behaviour
extends: coverage
measure: {preset: vitest}
