description: Clear a Rust workspace's Clippy findings without breaking a test
goal: warnings == 0
measure:
  preset: clippy  # with the project's own lint levels; a denied lint counts as a warning
guards:
  - tests: cargo-test  # a test that already fails does not block the run
protect: [clippy.toml, .clippy.toml, Cargo.toml, .cargo/]  # these can switch lints and targets off
prompt: |
  Fix one group of related findings. Keep the behaviour, the public API and the oldest supported Rust as
  they are. Do not add #[allow] or #[expect].
salvage: true
max_cost: 5
