"""The project that `improve demo` writes.

Its files end in .txt so that no tool takes their deliberate faults for ours.
"""

import itertools
from pathlib import Path

from improve.errors import ImproveError
from improve.git.command import Git
from improve.git.repository import Repository

RECIPE = "recipes/lint.yaml"
_PROJECT = Path(__file__).parent / "project"


def write_project(folder: Path | None) -> Path:
    if folder is None:
        names = (
            Path("improve-demo" if n == 1 else f"improve-demo-{n}") for n in itertools.count(1)
        )
        folder = next(name for name in names if not name.exists())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ImproveError(
            f"{folder} already exists, and the demo overwrites nothing. Name a new folder."
        )
    for source in _PROJECT.rglob("*.txt"):
        target = folder / source.relative_to(_PROJECT).with_suffix("")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(source.read_bytes())
    (folder / ".gitignore").write_text("__pycache__/\n.ruff_cache/\nloop-log.tsv\n")
    git = Git(folder)
    git("init", "--quiet", "--initial-branch=main")
    git("add", "--all")
    repository = Repository(folder)
    repository.set_refs(
        {"HEAD": repository.commit(git("write-tree"), None, "Add the stockroom package\n")}
    )
    return folder
