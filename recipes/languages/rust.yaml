# The recipe keys that all of Rust's tools share, by job.
coverage:
  measure:
    extent: [lines]
  scope: [tests/, '!**/src/**']  # a test under src/ would count as covered code
  hint: |
    Write integration tests, in the crate's tests/ folder, and use only the dependencies that the crate has.
lint:
  protect: [Cargo.toml, .cargo/]  # these can switch lints and targets off
  hint: |
    Keep the public API and the oldest supported Rust as they are. Do not add #[allow] or #[expect].
tests:
  protect: [tests/, tests.rs, Cargo.toml]
