"""`improve check` on a project with a slow suite, as a multiple of one coverage run.

The branch brings back one of the project's own functions with its tests, and adds a line that no
test runs. So the base is measured too, which is the slowest case. pip fetches the project.
"""

import argparse
import ast
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.honest import projects
from benchmarks.slow_suite import PROJECT, SOURCE_OF_TESTS

SOURCE = "more_itertools/more.py"
UNTESTED = "\n\ndef _untested(number):\n    return number + 1\n"
TARGET = 2.5


def without(text, name):
    """Take a top-level function or class out of a module, and out of its `__all__`."""
    lines = text.splitlines(keepends=True)
    [node] = [it for it in ast.parse(text).body if getattr(it, "name", "") == name]
    del lines[node.lineno - 1 : node.end_lineno + 2]
    return "".join(lines).replace(f"    '{name}',\n", "")


def make_branch(project):
    source, tests = (project / SOURCE).read_text(), (project / SOURCE_OF_TESTS).read_text()
    (project / SOURCE).write_text(without(source, "split_when"))
    (project / SOURCE_OF_TESTS).write_text(without(tests, "SplitWhenTests"))
    projects.commit(project)
    (project / SOURCE).write_text(source + UNTESTED)
    (project / SOURCE_OF_TESTS).write_text(tests)
    projects.run("git", "-c", "user.name=b", "-c", "user.email=b@b", "commit", "-qam.", cwd=project)


def timed(project, *arguments):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "COVERAGE_FILE": str(project.parent / "data")}
    began = time.monotonic()
    output = projects.run(sys.executable, "-m", *arguments, cwd=project, check=False, env=env)
    return time.monotonic() - began, output


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        project = shutil.copytree(projects.python(work, PROJECT), work / "runs" / "project")
        make_branch(project)
        own_command = "coverage", "run", "--include=more_itertools/*.py", "-m", "unittest"
        before, _ = timed(project, *own_command)
        seconds, output = timed(project, "improve", "check", "--base=HEAD~", "--json")
        after, _ = timed(project, *own_command)

    found = json.loads(output)
    if "error" in found:
        sys.exit(found["error"])
    suite = (before + after) / 2
    ratio = seconds / suite
    tried = found["caught_bugs"] + len(found["missed_bugs"])
    met = ratio <= TARGET and tried > 0 and found["min_coverage"] is not None
    print(f"coverage {suite:.0f} s; check {seconds:.0f} s, with {tried} bugs tried")
    print(f"{ratio:.2f} times as long (target: {TARGET}): {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
