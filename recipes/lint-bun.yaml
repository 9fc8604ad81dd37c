description: Clear Biome's errors without breaking a test
extends: lint
measure: {preset: biome}
