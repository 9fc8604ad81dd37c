"""The project that `improve demo` writes.

Its files end in .txt so that no tool takes their deliberate faults for ours.
"""

from pathlib import Path

from improve.errors import ImproveError
from improve.git.command import Git
from improve.git.repository import Repository

RECIPE = "recipes/lint.yaml"
_PROJECT = Path(__file__).parent / "project"


def write_project(folder: Path | None) -> Path:
    """Write the project into `folder`, or into a new one, as a repository with one commit."""
    folder = folder or _free_folder()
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
    commit = repository.commit(git("write-tree"), None, "Add the stockroom package\n")
    repository.set_refs({"HEAD": commit})
    return folder


def _free_folder() -> Path:
    folder = Path("improve-demo")
    number = 1
    while folder.exists():
        number += 1
        folder = Path(f"improve-demo-{number}")
    return folder
