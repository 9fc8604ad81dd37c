# Raises coverage in each package of a monorepo, with a pull request for each. Copy to .github/workflows/.
#
# - OWNER/improve@REF is a placeholder: name the repository that holds your copy of improve, and a commit in it.
# - In Settings > Actions > General, allow GitHub Actions to create pull requests.
# - Add the repository secret ANTHROPIC_API_KEY.
# - Code that a model wrote runs only in the first job, which cannot write to the repository. The second job pushes,
#   and runs none of the project's code.
# - A pull request made with the default token starts no workflows by itself. Approve them on its page (where GitHub
#   does not offer that, close and reopen it), or give the last step a GitHub App's or a personal token as `token`.
name: Nightly coverage by package

on:
  schedule:
    - cron: "41 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: improve-packages
  cancel-in-progress: false # a run that is going has been paid for

jobs:
  improve:
    strategy:
      fail-fast: false
      matrix:
        package: [api, billing] # folders in packages/
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      contents: read
      pull-requests: read # to find the open pull request
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false # or the worker and the tests could read the token
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install the package
        working-directory: packages/${{ matrix.package }}
        run: python -m pip install --editable . pytest pytest-cov
      - name: Install the sandbox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq bubblewrap
          sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0

      # The journals and reports of earlier nights. Their attempts are git refs, which are not in this folder.
      - uses: actions/cache/restore@v5
        with:
          path: packages/${{ matrix.package }}/.improve
          key: "improve-${{ matrix.package }}:${{ github.run_id }}-${{ github.run_attempt }}"
          restore-keys: "improve-${{ matrix.package }}:"

      - uses: OWNER/improve@REF
        with:
          recipe: coverage
          working-directory: packages/${{ matrix.package }}
          sandbox: true
          refresh: true
          max-changed-lines: 400
          max-cost: 2 # for each package
          max-time: 1h
          export: ${{ runner.temp }}/improve.json
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: improve-${{ matrix.package }}
          path: ${{ runner.temp }}/improve.json
          overwrite: true
          retention-days: 7
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: packages/${{ matrix.package }}/.improve
          key: "improve-${{ matrix.package }}:${{ github.run_id }}-${{ github.run_attempt }}"

  pull-request:
    needs: improve
    if: ${{ !cancelled() }} # after an error too, since what was kept before it is good
    strategy:
      fail-fast: false
      matrix:
        package: [api, billing] # folders in packages/
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # to push the branch
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v6
        with:
          name: improve-${{ matrix.package }}
          path: ${{ runner.temp }}/from-the-first-job # never into the checkout
      - uses: OWNER/improve/actions/import@REF
        with:
          file: ${{ runner.temp }}/from-the-first-job/improve.json
          working-directory: packages/${{ matrix.package }}
          labels: tests
