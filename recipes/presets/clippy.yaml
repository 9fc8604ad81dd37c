description: Clippy. `errors` are denied lints, but its own command reports those as `warnings`
program: 'cargo(?: +\+\S+)?[ -]+clippy'
# A denied lint stops its crate, and so hides the findings of every target that depends on it. The cap prevents that.
command: cargo clippy --workspace --all-targets -- --cap-lints warn
patterns:
  # Cargo prints a finding once, though its totals count it for each target. Its own warnings have no --> or |.
  warnings: {pattern: '^warning(?:\[\w+\])?: .*\n(?: {9}.*\n)*+ *(?:--> |\|$)|^\S++(?<=:\d+:\d+:) warning\b', pick: count}
  errors: {pattern: '^error: .*\n(?: {7}.*\n)*+ *(?:--> |\|$)', pick: count}
# With -q a clean run prints nothing, so there is nothing to require.
reject:
  - pattern: '^error: (?:no such command: .clippy|.cargo-clippy(?:\.exe)?. is not installed)|^\S+ (?:(?:line )?\d+: )?cargo: (?:command )?not found$'
    means: clippy is not installed. Run `rustup component add clippy`
  # An error is a lint only if it says so. The compiler's own lints say so once, so the common ones are known by title.
  - pattern: |-
      (?x) ^error\[E\d+\] | ^\S++(?<=:\d+:\d+:)\ error\b
      | ^error:\ (?!could\ not\ compile\ `|aborting\ due\ to|(?:doc)?test\ failed|\d+\ targets?\ failed)
        (?!unused\ |unnecessary\ (?:parentheses|braces)|unreachable\ |use\ of\ deprecated|missing\ documentation
          |variable\ does\ not\ need|.*+(?<=\ never\ (?:used|read|constructed)|\ case\ name))
        .*+\n (?!(?:(?!error).++\n)*?(?:note:\ the\ lint\ level|\ +=\ help:\ for\ further\ information\ visit\ \S+clippy
          |\ +=\ note:\ (?:`\#\[(?:deny|forbid)\(|`-[DF]\ |requested\ on\ the\ command\ line)))
    means: >-
      the code or its settings did not compile, which hides findings. Mend the error. If it is only a denied lint,
      end the command with `-- --cap-lints warn`
  - pattern: '^\{"reason":"'
    means: clippy printed JSON. Take --message-format off the command
exit_codes: [0, 101]
findings: [errors]
noise: none
settings:
  files: [clippy.toml, .clippy.toml]
  # Clippy drops the lints whose advice an older Rust could not follow.
  parts: [Cargo.toml *.rust-version *.edition workspace.package.rust-version workspace.package.edition]
  sees: ['*.rs', '!target/']
  uses: [cargo]
detect:
  language: rust
  name: Clippy
  default: true
  call: 'cargo(?: \+\S+)? clippy'
  actions:
    - actions-rs/cargo cargo {command} {args}
    - actions-rs/clippy-check cargo clippy {args}
  valued: -[ADWFp]|--(?:features|package)
  keep: -[ADW].*|-[Fp]|--(?:workspace|all|package|lib|bins|tests|examples|benches|all-targets|(?:all-|no-default-)?features)
recipes:
  lint:
    goal: warnings == 0  # a denied lint counts as a warning
    measure:
      command: cargo clippy {{targets}} -- --cap-lints warn {{lints}}
    protect: [clippy.toml, .clippy.toml]
