description: Clear a TypeScript project's type errors without breaking a test
extends: types
measure: {preset: tsc}
