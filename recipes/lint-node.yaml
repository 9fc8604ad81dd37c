description: Clear ESLint's errors without breaking a test
extends: lint
measure: {preset: eslint}
