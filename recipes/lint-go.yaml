description: Clear a Go module's go vet findings without breaking a test
extends: lint
measure: {preset: go-vet}
