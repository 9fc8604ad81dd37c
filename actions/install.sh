#!/usr/bin/env bash
# Installs improve for one of the Actions, with every dependency at the version in constraints.txt.
# PATH is left alone: the project's commands must find the project's Python, which may be too old for improve.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
home=$(mktemp -d "$RUNNER_TEMP/improve.XXXXXX")

for python in python3 /usr/bin/python3 python3.{14,13,12,11,10}; do
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2> /dev/null &&
        "$python" -I -m venv --clear "$home"; then
        install=("$home/bin/python" -I -m pip install --quiet --disable-pip-version-check)
        install+=(--constraint "$source/actions/constraints.txt")
        # An isolated build would take the latest hatchling, whatever the constraints say.
        "${install[@]}" hatchling
        "${install[@]}" --no-build-isolation "$source${INPUT_EXTRAS:+[$INPUT_EXTRAS]}"
        echo "python=$home/bin/python" >> "$GITHUB_OUTPUT"
        exit 0
    fi
done
echo "::error::improve needs Python 3.10 or later, with venv. Add actions/setup-python before this step."
exit 1
