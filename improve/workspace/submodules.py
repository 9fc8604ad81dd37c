"""Submodules in a workspace: cloned from the checkout's own copies, with no network and no shared state."""

from pathlib import Path

from improve.files import remove
from improve.git.command import Git
from improve.git.repository import SUBMODULE, Repository


def fill(checkout: Path, target: Path, commit: str) -> bool:
    """Put `commit` of the submodule at `checkout` into `target`. False if the user does not have it."""
    remove(target)
    target.mkdir(parents=True)
    if not (checkout / ".git").exists() or (source := Repository(checkout)).resolve(commit) is None:
        return False
    Git(target)(
        "clone", "--quiet", "--shared", "--no-checkout", "--template=", str(source.common_dir), "."
    )
    git = Git(target)
    git("checkout", "--quiet", "--detach", commit)
    git(
        "config", "--remove-section", "remote.origin", ok=(0, 128)
    )  # a push would reach the user's copy
    for path, (mode, nested) in source.files(commit).items():
        if mode == SUBMODULE:
            fill(checkout / path, target / path, nested)
    return True
