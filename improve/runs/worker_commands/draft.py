"""Commits a worker's files in the middle of its call, and leaves them as they are."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from improve.git.command import GitError
from improve.runs.litter import LitterFinder
from improve.workspace.base import Workspace, not_committed, refusal_by_git
from improve.workspace.generated import is_generated
from improve.workspace.removed import Removed
from improve.workspace.tree import Tree


@dataclass(frozen=True)
class DraftCommit:
    """What `Workspace.snapshot` would record if the call ended now. No ref holds it."""

    commit: str
    refusal: str | None
    removed: list[Removed]
    left_out: list[str]  # the paths that the worker has touched, and the commit has not


def commit_draft(workspace: Workspace, litter_in: Callable[[Tree], LitterFinder]) -> DraftCommit:
    with tempfile.TemporaryDirectory(dir=workspace.private) as folder:
        tree = _second_view(workspace, Path(folder) / "index")
        scan = tree.scan()
        litter = litter_in(tree).find(scan)
        refusal = workspace.refusal_of(scan)
        submodules = workspace.changed_submodules(scan)
        generated = filter(is_generated, scan.new)
        unwanted = {*workspace.own, *litter, *submodules, *generated}
        deleted = [path for path in scan.deleted if path not in unwanted]
        written = [path for path in scan.changed + scan.new if path not in unwanted]
        try:
            tree.commit_paths(deleted, written, "Work in progress\n")
        except GitError as error:
            refusal = refusal_by_git(error)
    return DraftCommit(tree.commit, refusal, not_committed(scan, litter), [*scan.ignored, *litter])


def _second_view(workspace: Workspace, index: Path) -> Tree:
    """Give the same folder with a copy of its index. A tree's first scan repairs nothing."""
    real = workspace.tree
    tree = Tree(real.repository, real.root, index, workspace.shell.run_mark, lambda _: None)
    tree.commit = real.commit
    tree.foreign = set(real.foreign)
    if real.index.is_file():
        shutil.copy2(real.index, index)  # git needs the mtime to spot same-second edits
    return tree
