"""Clones submodules into a workspace from the checkout's own copies, without the network."""

from pathlib import Path

from improve.files import remove
from improve.git.command import Git
from improve.git.repository import SUBMODULE, Repository


def fill(checkout: Path, target: Path, commit: str) -> None:
    """Put `commit` of the submodule at `checkout` into `target`, if the user has it."""
    remove(target)
    target.mkdir(parents=True)
    if not (checkout / ".git").exists():
        return
    source = Repository(checkout)
    if source.resolve(commit) is None:
        return
    git = Git(target)
    git("clone", "--quiet", "--shared", "--no-checkout", "--template=", str(source.common_dir), ".")
    git("checkout", "--quiet", "--detach", commit)
    # With the remote, a push would reach the user's copy.
    git("config", "--remove-section", "remote.origin", ok=(0, 128))
    for path, (mode, nested) in source.files(commit).items():
        if mode == SUBMODULE:
            fill(checkout / path, target / path, nested)
