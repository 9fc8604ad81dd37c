command: rustfmt {{options}}
suffixes: [rs]
protect: [rustfmt.toml, .rustfmt.toml]
detect:
  language: rust
  name: rustfmt
  hooks: [fmt, cargo-fmt, rustfmt]
  call: 'cargo(?: \+\S+)? fmt|rustfmt'
  actions:
    - actions-rs/cargo cargo {command} {args}
    - actions-rust-lang/rustfmt cargo fmt
  program: cargo fmt
  valued: '-p|--(?:package|manifest-path|message-format|edition|config(?:-path)?|color|emit)'
