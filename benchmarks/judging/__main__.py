"""python -m benchmarks.judging groups|commits FOLDER..."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.judging import commits, groups
from improve.errors import ImproveError

parser = argparse.ArgumentParser(prog="python -m benchmarks.judging")
parser.add_argument("what", choices=["groups", "commits"])
parser.add_argument("folders", nargs="+", type=Path, help="git repositories whose tests run")
parser.add_argument("--most", type=int, default=20, help="groups or commits of each project")
options = parser.parse_args()
sys.stdout.reconfigure(line_buffering=True)

rows = []
for folder in options.folders:
    print(folder.name)
    module = groups if options.what == "groups" else commits
    try:
        rows += [(folder.name, *it) for it in module.results(folder.resolve(), options.most)]
    except ImproveError as error:
        print(f"  left out: {str(error).splitlines()[0]}")

print("| Project | Kind | Offered | Refused | By | Median CPU seconds |\n|---|---|---|---|---|---|")
for project in [*(folder.name for folder in options.folders), "All"]:
    for kind in ("real", "weak", "commit"):
        own = [row for row in rows if project in (row[0], "All") and row[1] == kind]
        if own:
            checks = Counter(check for _, _, check, _ in own if check)
            by = ", ".join(f"{check} {times}" for check, times in checks.most_common())
            seconds = median(row[3] for row in own)
            print(f"| {project} | {kind} | {len(own)} | {checks.total()} | {by} | {seconds:.1f} |")
