"""Ten attempts that add tests to a project with a slow suite, with `incremental` and without.

The tests are the project's own. Ten of its classes are taken out, and a scripted worker puts one
back in each attempt, in a new file. It needs pip to fetch the project.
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

PROJECT = "more-itertools==10.8.0"
SOURCE_OF_TESTS = "tests/test_more.py"
ATTEMPTS = 10
TARGET = 3


def hold_back_tests(project, offers):
    """Move evenly spaced classes to a file each. The doctests go too: they cover the same lines."""
    path = project / SOURCE_OF_TESTS
    lines = path.read_text().splitlines(keepends=True)
    nodes = ast.parse("".join(lines)).body
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    classes = [node for node in nodes if isinstance(node, ast.ClassDef) and _stands_alone(node)]
    chosen = classes[:: len(classes) // ATTEMPTS][:ATTEMPTS]
    doctests = [node for node in nodes if getattr(node, "name", "") == "load_tests"]

    def text_of(node):
        return "".join(lines[node.lineno - 1 : node.end_lineno])

    offers.mkdir()
    for number, node in enumerate(chosen, 1):
        header = "".join(map(text_of, imports))
        (offers / f"test_part_{number}.py").write_text(f"{header}\n\n{text_of(node)}")
    for node in sorted(chosen + doctests, key=lambda node: -node.lineno):
        del lines[node.lineno - 1 : node.end_lineno + 2]
    path.write_text("".join(lines))
    unused_imports = "--isolated", "--no-cache", "--select=F401", "--fix"
    projects.run(sys.executable, "-m", "ruff", "check", *unused_imports, offers, path, cwd=project)


def _stands_alone(node):
    return [getattr(base, "id", "") for base in node.bases] == ["TestCase"]


def timed_run(project, offers, incremental):
    """Give the seconds, the run's JSON, and how often the whole suite ran."""
    tally = project.parent / "whole-runs"
    tally.write_text("")
    recipe = project.parent / "recipe.json"
    worker = {"command": f"cp {offers}/test_part_$IMPROVE_ITERATION.py tests/"}
    keys = {"extends": "coverage", "goal": "maximize coverage", "worker": worker}
    keys |= {"max_iterations": ATTEMPTS, "stall": ATTEMPTS, "incremental": incremental}
    recipe.write_text(json.dumps(keys | {"env": {"TALLY": str(tally)}}))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = sys.executable, "-m", "improve", "run", str(recipe), "--json"
    began = time.monotonic()
    output = projects.run(*command, cwd=project, check=False, env=os.environ | {"PATH": path})
    seconds = time.monotonic() - began
    run = json.loads(output)
    if run.get("stop") != "max_iterations":
        sys.exit(f"The run did not finish: {run.get('error') or run.get('reason')}")
    return seconds, run, len(tally.read_text())


COUNTER = """\
import os
from unittest import TestCase


class Counter(TestCase):
    def test_counts_this_run(self):
        with open(os.environ['TALLY'], 'a') as tally:
            self.assertEqual(tally.write('x'), 1)
"""


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        project = shutil.copytree(projects.python(work, PROJECT), work / "runs" / "project")
        hold_back_tests(project, work / "offers")
        (project / "tests/test_counter.py").write_text(COUNTER)
        projects.commit(project)
        for incremental in ("auto", "never"):
            seconds, run, whole_runs = timed_run(project, work / "offers", incremental)
            kept = sum(row["verdict"] == "keep" for row in run["iterations"])
            coverage = run["baseline"]["coverage"], run["best"]["coverage"]
            print(
                f"{incremental:5}  {seconds:4.0f} s, of which the baseline "
                f"{run['iterations'][0]['seconds']:.0f} s; {whole_runs} whole runs; {kept} kept; "
                f"coverage {coverage[0]}% → {coverage[1]}%",
                flush=True,
            )
            results[incremental] = seconds, whole_runs, coverage

    seconds, whole_runs, coverage = results["auto"]
    whole_seconds, _, whole_coverage = results["never"]
    ratio = whole_seconds / seconds
    met = ratio >= TARGET and whole_runs == 2 and coverage == whole_coverage
    target = f"{TARGET} times, two whole runs and the same coverage"
    print(f"{ratio:.1f} times faster (target: {target}): {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
