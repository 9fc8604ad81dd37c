description: Raise a Rust workspace's line coverage with integration tests that assert behaviour
goal: coverage >= 80
measure:
  preset: cargo-llvm-cov  # every crate of the workspace, tested or not
  extent: [lines]
guards:
  - fail <= best  # a test that already fails does not block the run
  - pass >= best
scope: [tests/, '!**/src/**']  # a test under src/ would count as covered code
prompt: |
  Add integration tests, in the crate's tests/ folder, for the file with the most uncovered lines.
  Follow the layout and style of the existing tests, and use only the dependencies that the crate has.
  Each new test must assert behaviour, so that a bug in the code would make it fail.
  If a test reveals a bug, leave that test out and describe the bug in your reply.
salvage: true
max_cost: 5
