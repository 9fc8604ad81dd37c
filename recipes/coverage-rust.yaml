description: Raise a Rust workspace's line coverage with integration tests that assert behaviour
extends: coverage
measure: {preset: cargo-llvm-cov}
