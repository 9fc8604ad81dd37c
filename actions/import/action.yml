name: improve import
description: Push the work that another job exported, and open or update its pull request. It runs none of the project's code

inputs:
  file:
    description: What the main Action wrote for its input `export`
    required: true
  working-directory:
    description: The folder that the run was started in. Work from outside it is refused
    default: .
  base:
    description: The branch to merge into, if not the one that is checked out
  draft:
    description: Whether to open the pull request as a draft
    default: "false"
  labels:
    description: Labels for the pull request; one on each line
  reviewers:
    description: People, or teams as ORG/TEAM, to ask for a review; one on each line
  token:
    description: For the push and the pull request
    default: ${{ github.token }}

outputs:
  branch:
    description: The pull request's branch. Empty if there was nothing to push
    value: ${{ steps.pr.outputs.branch }}
  url:
    description: The pull request's address. Empty if there was nothing to push
    value: ${{ steps.pr.outputs.url }}

runs:
  using: composite
  steps:
    - id: install
      name: Install improve
      shell: bash
      env:
        INPUT_EXTRAS: ""
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - id: pr
      name: Open or update the pull request
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        IMPROVE_PYTHON: ${{ steps.install.outputs.python }}
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_DRAFT: ${{ inputs.draft }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_REVIEWERS: ${{ inputs.reviewers }}
      run: exec "$IMPROVE_PYTHON" -I -m improve.cli.action pr
