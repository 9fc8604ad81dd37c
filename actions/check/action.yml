name: improve check
description: Report what a pull request breaks or leaves untested, in the job's summary and on its lines. It needs no token

inputs:
  working-directory:
    description: The project's folder
    default: .
  base:
    description: What to compare with, if not the pull request's base branch
  min-coverage:
    description: The percentage of changed lines that tests must run, if not the base's own coverage
  recipe:
    description: A coverage recipe of your own, from working-directory, if the tests need its settings

runs:
  using: composite
  steps:
    - id: install
      name: Install improve
      shell: bash
      env:
        INPUT_EXTRAS: ""
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - id: check
      name: Check the branch
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        IMPROVE_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_MIN_COVERAGE: ${{ inputs.min-coverage }}
        INPUT_RECIPE: ${{ inputs.recipe }}
      run: exec "$IMPROVE_PYTHON" -I -m improve.cli.action check
