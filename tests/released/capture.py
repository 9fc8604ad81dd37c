"""Store what a release writes, for later ones to read.

    git archive RELEASE | tar -x -C SOURCE
    python -m tests.released.capture SOURCE tests/released/VERSION

The files are the release's own, except that the temporary folder's name is replaced.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.support.project import SCORE, Project, scores, steps

RECIPE = SCORE | {"guards": [{"run": "test ! -e broken"}]}
# Each run's worker, flags and exit code. The second has a third step, which only a resume reaches.
RUNS = {
    "finished": (
        steps(
            "echo 14 > score; echo Set the score to 14",
            "echo 12 > score; echo Set the score to 12",
            "echo 30 > score; touch broken; echo Break the guard",
            "echo 21 > score; echo Set the score to 21",
        ),
        [],
        0,
    ),
    "stopped": (scores(15, 11, 22), ["--max-iterations", "2"], 3),
}


def capture(source: Path, target: Path, temporary: Path) -> None:
    identity = {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
    }
    os.environ.update(
        identity,
        PYTHONPATH=str(source),
        HOME=str(temporary),
        IMPROVE_CACHE_DIR=str(temporary / "cache"),
    )
    project = Project.create(temporary / "project", "--initial-branch=main")
    recipes = {
        f"{name}.yaml": yaml.safe_dump(RECIPE | {"worker": {"command": run[0]}})
        for name, run in RUNS.items()
    }
    project.commit({"score": "10\n", **recipes})
    target.mkdir()
    for name, (_, flags, code) in RUNS.items():
        with project.spawn("run", f"{name}.yaml", "--json", *flags) as process:
            record, progress = process.communicate()
        assert process.returncode == code, progress
        (target / f"{name}.json").write_text(record)
    with (target / "repository.fast-import").open("wb") as stream:
        subprocess.run(["git", "fast-export", "--all"], cwd=project.root, stdout=stream, check=True)
    shutil.copy(project.root / "loop-log.tsv", target)
    shutil.copytree(project.root / ".improve" / "runs", target / "runs")
    for path in filter(Path.is_file, (target / "runs").rglob("*")):
        path.write_bytes(path.read_bytes().replace(bytes(temporary), b"/elsewhere"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        capture(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(folder).resolve())
