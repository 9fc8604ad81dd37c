"""Runs of a real project's tests during a Ruff clean-up, with `batch` and rule by rule.

It needs pip to fetch the project.
"""

import argparse
import json
import os
import shlex
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.honest import projects
from improve.recipe.load import load

RULES = "E,F,W,I,UP,B,C4,SIM,RET,PIE,PERF,RUF"
# The most test runs with `batch`, as a share of those without.
TARGETS = {"safe": 1 / 5, "unsafe": 2 / 3}


@dataclass(frozen=True)
class Cleanup:
    test_runs: int
    attempts: int
    before: int
    left: int

    def __str__(self):
        findings = f"{self.before} → {self.left} findings"
        return f"{self.test_runs:3} test runs, {self.attempts:3} attempts, {findings}"


def clean_up(source, folder, worker, arguments):
    """Runs the bundled lint recipe.

    The test command keeps the count, so the baseline and salvage are in it.
    """
    project = shutil.copytree(source, folder / "project")
    (project / "ruff.toml").write_text(f"[lint]\nselect = {json.dumps(RULES.split(','))}\n")
    projects.commit(project)
    tally, recipe = folder / "tally", folder / "recipe.yaml"
    tests = {"preset": "pytest", "command": f"echo >> {shlex.quote(str(tally))}; {arguments.tests}"}
    keys = {"worker": worker, "guards": [{"tests": tests}], "salvage": arguments.salvage}
    bundled = load("lint", project).recipe.as_data()  # `extends` would add to its guards
    recipe.write_text(json.dumps(bundled | keys))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path}
    command = sys.executable, "-m", "improve", "run", str(recipe), "--json"
    run = json.loads(projects.run(*command, cwd=project, check=False, env=env))
    if run.get("stop") not in ("exhausted", "goal"):
        sys.exit(f"The run with {worker} did not finish: {run.get('error') or run.get('reason')}")
    attempts = len(run["iterations"]) - 1
    return Cleanup(
        len(tally.read_text()), attempts, run["baseline"]["errors"], run["best"]["errors"]
    )


def compare(source, work, kind, arguments):
    def one(batch):
        worker = {"use": "ruff", "unsafe": kind == "unsafe", "batch": batch}
        return clean_up(
            source, work / f"{kind}-{'batch' if batch else 'single'}", worker, arguments
        )

    with ThreadPoolExecutor(2) as pool:  # nothing here is timed
        single, batch = pool.map(one, (False, True))
    share = batch.test_runs / single.test_runs
    met = share <= TARGETS[kind] and batch.left <= single.left
    print(f"{kind:6}  rule by rule  {single}\n{kind:6}  batch         {batch}")
    target = f"at most {TARGETS[kind]:.2f}, and no more findings left"
    verdict = "met" if met else "MISSED"
    print(f"{kind:6}  {share:.2f} of the test runs (target: {target}): {verdict}", flush=True)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--project", default="toolz==1.0.0", help="a release on PyPI, as NAME==VERSION"
    )
    parser.add_argument(
        "--tests", default="python -m pytest -rfEp --tb=short", help="its pytest command"
    )
    parser.add_argument("--only", choices=list(TARGETS), help="one kind of fixes")
    parser.add_argument(
        "--no-salvage", dest="salvage", action="store_false", help="turn the recipe's salvage off"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        source = projects.python(work, arguments.project)
        kinds = [arguments.only] if arguments.only else TARGETS
        met = [compare(source, work, kind, arguments) for kind in kinds]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
