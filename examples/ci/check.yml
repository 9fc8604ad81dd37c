# Reports on every pull request: broken tests, new findings, changed lines that no test runs, and planted bugs that no
# test caught. It needs no key and only reads, so it works for forks too. Copy to .github/workflows/.
#
# - OWNER/improve@REF is a placeholder: name the repository that holds your copy of improve, and a commit in it.
# - This runs the branch's code. Give it no secret, and never change its event to pull_request_target.
name: Check

on: pull_request

permissions: {}

concurrency:
  group: improve-check-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }} # so that the marks are on the lines of the diff
          fetch-depth: 0 # the base too, and where the branch left it
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install the project
        run: python -m pip install --editable . pytest pytest-cov
      - uses: OWNER/improve/actions/check@REF
