import subprocess
import sys

import pytest

from tests.support.project import scores

# What the command leaves behind becomes a child of this script, and stays one even if it then ends.
LIST_ORPHANS = """
import subprocess, sys, psutil
from improve.process.supervisor import _adopt_orphans
assert _adopt_orphans()
subprocess.run(sys.argv[1:], capture_output=True)
print([child.name() for child in psutil.Process().children()])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can adopt orphans")
def test_no_git_process_outlives_a_run(project):
    recipe = project.recipe(scores(2, 1), max_iterations=2)
    command = [sys.executable, "-c", LIST_ORPHANS, sys.executable, "-m", "improve", "run", recipe]
    orphans = subprocess.check_output(command, cwd=project.root, text=True)
    assert len(project.log()) == 3
    assert orphans == "[]\n"
