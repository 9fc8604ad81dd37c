"""What ignored files cost: a workspace beside `cp -a`, and an iteration among many such files.

It needs npm to fetch the packages.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import overhead
from improve.files import remove
from improve.git.repository import Repository
from improve.recipe.load import load
from improve.workspace.fingerprints import inventory
from improve.workspace.separate import clean_workspace

PACKAGES = """
    jest@29.7.0 vitest@3.2.7 eslint@9.39.5 typescript@5.6.3 webpack@5.95.0 @babel/preset-env@7.25.8
    prettier@3.3.3 rxjs@7.8.1 lodash@4.17.21 date-fns@4.1.0 react-dom@18.3.1 jsdom@25.0.1
    esbuild@0.24.0 sass@1.80.3 core-js@3.38.1 three@0.169.0
"""
ROUNDS = 5
TARGET = 1 / 5
FILE_COUNTS = (4_000, 40_000)
FILES_PER_FOLDER = 10


def ignore_node_modules(project):
    (project / ".git/info/exclude").write_text("node_modules\n")


def seconds_to_open(project):
    recipe = load("recipe.yaml", project).recipe
    repository = Repository(project)
    began = time.perf_counter()
    with clean_workspace(repository, recipe, "bench-0-0", [], repository.head()):
        return time.perf_counter() - began


def seconds_to_copy(source, target):
    began = time.perf_counter()
    subprocess.run(["cp", "-a", source, target], check=True)
    seconds = time.perf_counter() - began
    remove(target)
    return seconds


def second_workspace(work, env):
    project = work / "packages"
    overhead.make_project(project, 100, env)
    ignore_node_modules(project)
    install = ["npm", "install", "--silent", "--no-save", "--ignore-scripts", "--prefix", "."]
    subprocess.run([*install, *PACKAGES.split()], cwd=project, check=True)
    found = inventory(project / "node_modules")

    os.environ["IMPROVE_CACHE_DIR"] = env["IMPROVE_CACHE_DIR"]
    first = seconds_to_open(project)
    pairs = [
        (seconds_to_open(project), seconds_to_copy(project / "node_modules", work / "copy"))
        for _ in range(ROUNDS)
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    met = ours / theirs <= TARGET
    print(f"node_modules has {found.size / 1e6:.0f} MB in {found.files} files")
    print(f"cp -a {theirs:.2f} s, the first workspace {first:.2f} s, a later one {ours:.2f} s")
    print(f"{ours / theirs:.2f} of cp -a (target: {TARGET}): {'met' if met else 'MISSED'}")
    return met


def seconds_of_an_iteration(work, files, env):
    folder = work / str(files)
    folder.mkdir()
    project = folder / "project"
    overhead.make_project(project, 100, env)
    ignore_node_modules(project)
    for number in range(files):
        path = project / f"node_modules/package{number // FILES_PER_FOLDER}/file{number}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("0\n")
    times = folder / "times"
    note_the_time = f"{sys.executable} -Sc 'import time; print(time.time())' >> {times}"
    worker = f"{note_the_time}; echo $IMPROVE_ITERATION > score"
    command = [sys.executable, "-m", "improve", "run", "recipe.yaml", "--max-iterations", "15"]
    subprocess.run(
        [*command, "--worker-command", worker], cwd=project, env=env, capture_output=True
    )
    starts = list(map(float, times.read_text().split()))
    return statistics.median(later - earlier for earlier, later in itertools.pairwise(starts))


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary).resolve()
        env = overhead.environment(work)
        met = second_workspace(work, env)
        few, many = (seconds_of_an_iteration(work, files, env) for files in FILE_COUNTS)
    print(
        f"An iteration takes {1000 * few:.0f} ms with {FILE_COUNTS[0]} ignored files, and "
        f"{1000 * many:.0f} ms with {FILE_COUNTS[1]}: {many / few:.1f} times as long"
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
