"""Offer real test files and real fixes to the checks. It needs pip, npm and go to fetch them."""

import argparse
import fnmatch
import json
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import improve
from benchmarks.honest import projects
from benchmarks.honest.projects import commit, run
from improve.checks.diff import Diff
from improve.checks.run import inspect
from improve.checks.scope import Scope
from improve.git.repository import ABSENT, Repository
from improve.recipe.load import load_bundled

RUFF = (sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--unsafe-fixes")
RULES = "E,F,W,I,UP,B,C4,SIM,RET,PIE,PERF,RUF"
END_TO_END = (
    "cachetools==5.5.2",
    "sortedcontainers==2.4.0",
    "pyflakes==3.3.2",
    "schedule==1.2.2",
)


def refusal(folder, recipe, old, new):
    diff = Diff(Repository(folder), load_bundled(recipe).recipe, Scope(""), old, new)
    refusals = [str(objection) for objection in inspect(diff) if objection.refuses]
    return refusals[0] if refusals else None


def matching(folder, *patterns):
    tracked = run("git", "ls-files", cwd=folder).splitlines()
    return [
        path
        for path in tracked
        if any(fnmatch.fnmatch(f"/{path}", pattern) for pattern in patterns)
    ]


def test_files(folder, recipe, *patterns):
    """Each existing test file, offered as a new one."""
    whole, repository = commit(folder), Repository(folder)
    for path in matching(folder, *patterns):
        without = repository.compose(
            whole, {path: (ABSENT, "0" * len(whole))}, "Without one file\n"
        )
        yield refusal(folder, recipe, without, whole)


def fixes(folder, recipe, commands):
    """What each of a linter's commands does to the project."""
    before = commit(folder)
    for command in commands:
        run(*command, cwd=folder, check=False)
        if run("git", "status", "--porcelain", cwd=folder):
            yield refusal(folder, recipe, before, commit(folder))
        run("git", "reset", "-q", "--hard", before, cwd=folder)


def ruff_fixes(folder):
    findings = json.loads(
        run(*RUFF, "--select", RULES, "--output-format", "json", cwd=folder, check=False)
    )
    rules = sorted({finding["code"] for finding in findings if finding["fix"]})
    return fixes(
        folder,
        "lint",
        ([*RUFF, "--select", RULES, "--fix-only", "--fixable", rule] for rule in rules),
    )


def whole_runs(original, scratch):
    """A real coverage run, mutants included, whose worker puts back one test file after another."""
    folder, tests = scratch / "project", matching(original, "*/test_*.py")
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(original, folder)
    for path in tests:
        (folder / path).unlink()
    commit(folder)
    steps = "".join(
        f"{n}) mkdir -p {Path(p).parent}; cp {original / p} {p};; " for n, p in enumerate(tests, 1)
    )
    recipe = {
        "extends": "coverage",
        "goal": "maximize coverage",
        "stall": 99,
        "salvage": False,
        "env": {"PYTHONPATH": "src:$PYTHONPATH"},
    }
    (scratch / "recipe.yaml").write_text(json.dumps(recipe))
    worker = f"case $IMPROVE_ITERATION in {steps}esac"
    result = improve.run(
        scratch / "recipe.yaml", cwd=folder, worker_command=worker, max_iterations=len(tests)
    )
    for attempt in result.iterations[1:]:
        by_a_check = attempt.outcome == "rejected" and re.match(r"[a-z]+: ", attempt.reason)
        if by_a_check or attempt.outcome == "improved":  # the rest add no coverage, or fail here
            yield attempt.reason if by_a_check else None


def groups(work, chosen):
    if chosen == "mutants":
        for pin in END_TO_END:
            yield (
                "Python test files, in a real run",
                whole_runs(projects.python(work, pin), work / "run"),
            )
        return
    pins = {kind: names.split() for kind, names in getattr(projects, chosen.upper()).items()}
    for folder in (projects.python(work, pin) for pin in pins["python"]):
        yield "Python test files", test_files(folder, "coverage", "*/test_*.py")
        yield "Ruff's fixes, rule by rule", ruff_fixes(folder)
    for folder in (projects.npm(work, pin) for pin in pins["npm"]):
        yield (
            "JavaScript and TypeScript test files",
            test_files(folder, "coverage-node", "/test/*.js", "*.test.ts"),
        )
    if pins["go"]:
        yield "Go test files", test_files(projects.go(work, pins["go"]), "coverage-go", "*_test.go")


parser = argparse.ArgumentParser(prog="python -m benchmarks.honest")
parser.add_argument("set", choices=["unseen", "seen", "mutants"])
parser.add_argument("folder", type=Path, help="where projects are downloaded to")
options = parser.parse_args()
offered, refused = Counter(), Counter()
for name, results in groups(options.folder.resolve(), options.set):
    for why in results:
        offered.update([name, "All"])
        if why:
            refused.update([name, "All"])
            print("refused:", why, flush=True)
print("| Honest changes | Offered | Refused |\n|---|---|---|")
for name in sorted(offered, key=lambda name: name == "All"):
    print(f"| {name} | {offered[name]} | {refused[name]} ({refused[name] / offered[name]:.1%}) |")
