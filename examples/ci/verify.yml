# Measures the claim of a coverage pull request again, from scratch. Copy to .github/workflows/.
#
# - OWNER/improve@REF is a placeholder: name the repository that holds your copy of improve, and a commit in it.
# - A pull request made with the default token starts no workflows by itself, this one included. Approve them on its
#   page (where GitHub does not offer that, close and reopen it), or give the nightly job another token.
# - It measures the repository's root. For a package of a monorepo, put its folder in the `if` below, as in
#   improve-pr/coverage-packages-api-, and give the steps that install and verify it a `working-directory`.
# - This runs the branch's code. Give it no secret, and never change its event to pull_request_target.
# - It needs nothing from .improve/: it trusts no earlier measurement.
name: Verify

on: pull_request

permissions: {}

concurrency:
  group: improve-verify-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  verify:
    # Other pull requests edit more than tests, which the recipe's scope refuses.
    if: startsWith(github.head_ref, 'improve-pr/coverage-')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      HEAD: ${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # both commits, and where they part
          persist-credentials: false
      - name: Take the recipe from the base, so that the branch cannot write its own test
        run: git checkout --quiet --detach "$BASE"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install the project
        run: python -m pip install --editable . pytest pytest-cov
      - name: Install the sandbox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq bubblewrap
          sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install improve
        run: pipx install "git+https://github.com/OWNER/improve@REF"
      - name: Verify
        run: improve verify --sandbox --recipe coverage --base "$BASE" --head "$HEAD"
