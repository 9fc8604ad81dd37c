description: Raise a Jest project's line coverage with tests that assert behaviour
extends: coverage
measure: {preset: jest}
