description: Raise a Bun project's line coverage with tests that assert behaviour
extends: coverage
measure: {preset: bun}
