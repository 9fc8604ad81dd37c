name: improve
description: Move a metric toward a goal with a coding agent, and open a pull request with what was kept
branding:
  icon: trending-up
  color: green

inputs:
  recipe:
    description: A recipe file, from working-directory, or a bundled name such as coverage
    required: true
  working-directory:
    description: The folder to run in. Each folder gets a pull request of its own
    default: .
  goal:
    description: Instead of the recipe's goal, such as 'coverage >= 90'
  scope:
    description: Narrows what may be edited; one pattern on each line
  focus:
    description: The source to aim at; one pattern on each line
  worker:
    description: Who makes the changes, such as anthropic or ruff. An agent such as claude must be installed first
  worker-command:
    description: A shell command as the worker
  model:
    description: The agent's model
  max-iterations:
    description: The most attempts
  max-cost:
    description: The budget, in US dollars
  max-time:
    description: When to stop, such as 45m. Keep it below the job's timeout, or the work is not pushed
  max-changed-lines:
    description: No attempt starts once the whole pull request adds and removes this many lines
  sandbox:
    description: true confines the project's code, even if the recipe does not ask for that. Install bubblewrap first
    default: "false"
  require:
    description: What the step needs to pass; nothing, progress or goal. An error always fails it
    default: nothing
  pull-request:
    description: Whether to continue the open pull request, and to open or update one
    default: "true"
  refresh:
    description: Whether to rebuild the open pull request on its base first, if that has moved
    default: "false"
  export:
    description: A file to write the work to, instead of pushing it. Another job gives that to actions/import, and this one needs no write permission
  base:
    description: The branch to merge into, if not the one that is checked out. It must hold the checkout's commit
  draft:
    description: Whether to open the pull request as a draft
    default: "false"
  labels:
    description: Labels for the pull request; one on each line
  reviewers:
    description: People, or teams as ORG/TEAM, to ask for a review; one on each line
  token:
    description: For the push and the pull request. The worker and the measured commands do not get it
    default: ${{ github.token }}
  extras:
    description: The API workers' packages to install, separated by commas. May be empty
    default: anthropic,openai

outputs:
  result:
    description: ACHIEVED, PARTIAL or STALLED
    value: ${{ steps.run.outputs.result }}
  before:
    description: The goal's metric when this run began
    value: ${{ steps.run.outputs.before }}
  after:
    description: The goal's metric at this run's best commit
    value: ${{ steps.run.outputs.after }}
  branch:
    description: The pull request's branch; without one, the run's local branch. Empty if there is neither
    value: ${{ steps.pr.outputs.branch || steps.start.outputs.branch || steps.run.outputs.branch }}
  url:
    description: The pull request's address. Empty if none is open
    value: ${{ steps.pr.outputs.url || steps.start.outputs.url }}
  run:
    description: The run's id
    value: ${{ steps.run.outputs.run }}

runs:
  using: composite
  steps:
    - id: install
      name: Install improve
      shell: bash
      env:
        INPUT_EXTRAS: ${{ inputs.extras }}
      run: bash "$GITHUB_ACTION_PATH/actions/install.sh"

    - id: start
      name: Find the open pull request
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        IMPROVE_PYTHON: ${{ steps.install.outputs.python }}
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        INPUT_RECIPE: ${{ inputs.recipe }}
        INPUT_GOAL: ${{ inputs.goal }}
        INPUT_SCOPE: ${{ inputs.scope }}
        INPUT_FOCUS: ${{ inputs.focus }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_REFRESH: ${{ inputs.refresh }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_DRAFT: ${{ inputs.draft }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_REVIEWERS: ${{ inputs.reviewers }}
      run: exec "$IMPROVE_PYTHON" -I -m improve.cli.action start

    - id: run
      name: Run improve
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        IMPROVE_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_START: ${{ steps.start.outputs.file }}
        INPUT_RECIPE: ${{ inputs.recipe }}
        INPUT_GOAL: ${{ inputs.goal }}
        INPUT_SCOPE: ${{ inputs.scope }}
        INPUT_FOCUS: ${{ inputs.focus }}
        INPUT_WORKER: ${{ inputs.worker }}
        INPUT_WORKER_COMMAND: ${{ inputs.worker-command }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_MAX_ITERATIONS: ${{ inputs.max-iterations }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
        INPUT_MAX_CHANGED_LINES: ${{ inputs.max-changed-lines }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_REQUIRE: ${{ inputs.require }}
      run: exec "$IMPROVE_PYTHON" -I -m improve.cli.action run

    # Each of the last two runs also after a failure: what was kept before it is measured and paid for.
    - id: export
      name: Export the work
      if: ${{ !cancelled() && inputs.export != '' && steps.run.outputs.run != '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        IMPROVE_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_RUN: ${{ steps.run.outputs.run }}
        INPUT_EXPORT: ${{ inputs.export }}
      run: exec "$IMPROVE_PYTHON" -I -m improve pr --export="$INPUT_EXPORT" -- "$INPUT_RUN"

    - id: pr
      name: Open or update the pull request
      if: ${{ !cancelled() && inputs.pull-request == 'true' && inputs.export == '' && steps.run.outputs.run != '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        IMPROVE_PYTHON: ${{ steps.install.outputs.python }}
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        INPUT_RUN: ${{ steps.run.outputs.run }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_DRAFT: ${{ inputs.draft }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_REVIEWERS: ${{ inputs.reviewers }}
      run: exec "$IMPROVE_PYTHON" -I -m improve.cli.action pr
