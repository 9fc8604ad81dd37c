# Tools that have no preset. `program` and `settings` are as in a preset; tools.py says what each key means.
coverage:
  program: ^coverage
  settings:
    files: [.coveragerc, .coveragerc.toml]
    parts: [pyproject.toml tool.coverage, 'setup.cfg coverage:*', 'tox.ini coverage:*']
    options: [--rcfile]
    modules: [coverage]
tox:
  program: tox
  settings:
    files: [tox.ini, tox.toml]
    parts: [pyproject.toml tool.tox, 'setup.cfg tox:* testenv*']
    uses: [pytest, coverage]
nox:
  program: nox
  settings: {files: [noxfile.py], uses: [pytest, coverage]}
npm:
  program: ^(?:npm|npx|pnpm|yarn)
  settings:
    files: [.npmrc, .yarnrc, .yarnrc.yml, .pnpmfile.cjs]  # these can choose the shell that runs a script
babel:
  program: babel
  settings:
    files: [babel.config.*, .babelrc, .babelrc.*, .swcrc]
    parts: [package.json babel]
istanbul:
  program: c8|nyc
  settings:
    files: [.c8rc, .c8rc.json, .nycrc, .nycrc.*, nyc.config.*]
    parts: [package.json c8 nyc]
    options: [--config, --nycrc-path]
staticcheck:
  program: staticcheck
  settings: {files: [staticcheck.conf], uses: [go-vet]}
cargo:
  program: 'cargo(?: +\+\S+)? +(?:check|nextest)'
  settings:
    files: ['**/.cargo/config', '**/.cargo/config.toml', rust-toolchain, rust-toolchain.toml, nextest.toml]
    parts:
      - Cargo.toml lints workspace.lints workspace.members workspace.default-members workspace.exclude
      - Cargo.toml package.auto* features.default lib.path
      - Cargo.toml *.test *.doctest *.harness *.required-features
