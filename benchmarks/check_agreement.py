"""Whether `improve check` and diff-cover name the same uncovered lines, in a project's own commits.

FOLDER is a clone whose tests run, and COMMAND its own way to write a Cobertura report to
$REPORT. A commit is taken if diff-cover finds a changed line of source that no test runs. The clone
is moved between commits, and put back at the end. diff-cover must be on the PATH.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from improve.project.tests import is_test_code
from improve.source import language_of


def output_of(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    return done.stdout.strip()


def is_source(path):
    return language_of(path) and not is_test_code(path)


def commits_that_change_source(folder, depth):
    for commit in output_of("git", "rev-list", "--no-merges", f"-{depth}", "@", cwd=folder).split():
        edited = "--name-only", "--no-commit-id", "--diff-filter=AM", "-r", commit
        if any(map(is_source, output_of("git", "diff-tree", *edited, cwd=folder).split("\n"))):
            yield commit


def by_diff_cover(folder, command):
    """Give the uncovered lines by file, and the number of changed lines that are counted."""
    with tempfile.TemporaryDirectory() as scratch:
        report, answer = Path(scratch, "report.xml"), Path(scratch, "answer.json")
        output_of("sh", "-c", command, cwd=folder, env=os.environ | {"REPORT": str(report)})
        if not report.is_file():
            return {}, 0
        compared = "--compare-branch=HEAD~", "--ignore-staged", "--ignore-unstaged"
        output_of("diff-cover", report, *compared, "--format", f"json:{answer}", cwd=folder)
        files = json.loads(answer.read_text())["src_stats"]
    files = {path: it for path, it in files.items() if is_source(path)}
    uncovered = {path: sorted(it["violation_lines"]) for path, it in files.items()}
    total = sum(len(it["violation_lines"]) + len(it["covered_lines"]) for it in files.values())
    return {path: lines for path, lines in uncovered.items() if lines}, total


def by_improve(folder):
    command = sys.executable, "-m", "improve", "check", "--base=HEAD~", "--json"
    found = json.loads(output_of(*command, cwd=folder))
    if "error" in found:
        return found["error"].partition("\n")[0], 0
    return found["changed_lines"]["uncovered"], found["changed_lines"]["total"]


def agreements(given):
    for commit in commits_that_change_source(given.folder, given.depth):
        output_of("git", "checkout", "--quiet", "--force", "--detach", commit, cwd=given.folder)
        theirs = by_diff_cover(given.folder, given.command)
        if not theirs[0]:
            continue
        ours = by_improve(given.folder)
        verdict = "same" if ours == theirs else f"DIFFERENT: diff-cover {theirs}, improve {ours}"
        uncovered = sum(map(len, theirs[0].values()))
        print(f"{commit[:12]}  {uncovered} of {theirs[1]} lines uncovered  {verdict}", flush=True)
        yield ours == theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("command")
    parser.add_argument("--most", type=int, default=4, help="commits to compare")
    parser.add_argument("--depth", type=int, default=150, help="commits to look through")
    given = parser.parse_args()
    if output_of("git", "status", "--porcelain", "--untracked-files=no", cwd=given.folder):
        sys.exit("The clone has uncommitted edits, which would be lost.")

    start = output_of("git", "branch", "--show-current", cwd=given.folder)
    start = start or output_of("git", "rev-parse", "HEAD", cwd=given.folder)
    try:
        results = [same for _, same in zip(range(given.most), agreements(given), strict=False)]
    finally:
        output_of("git", "checkout", "--quiet", "--force", start, cwd=given.folder)
    print(f"{sum(results)} of {len(results)} commits agree")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
