description: Clear a Rust workspace's Clippy findings without breaking a test
extends: lint
measure: {preset: clippy}
