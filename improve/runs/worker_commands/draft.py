"""Commits a worker's files in the middle of its call, and leaves them as they are."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from improve.git.command import GitError, nul_joined
from improve.runs.litter import LitterFinder
from improve.text import listing, one_line
from improve.workspace.base import Workspace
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
        ignored = [it for it in scan.ignored if it not in litter and not is_generated(it)]
        removed = [*dict.fromkeys(litter.values()), *(Removed(it, "ignored") for it in ignored)]

        refusal = scan.refusal
        submodules = [path for path in scan.changed if path in workspace.submodules]
        if submodules:
            names = listing(submodules)
            refusal = f"it changes the submodule {names}, which a commit here cannot record"

        unwanted = {*workspace.own, *litter, *submodules, *filter(is_generated, scan.new)}
        deleted = [path for path in scan.deleted if path not in unwanted]
        written = [path for path in scan.changed + scan.new if path not in unwanted]
        try:
            commit = _commit(tree, deleted, written)
        except GitError as error:
            commit = tree.commit
            refusal = f"git cannot record it: {one_line(error.stderr, 200)}"
    return DraftCommit(commit, refusal, removed, [*scan.ignored, *litter])


def _second_view(workspace: Workspace, index: Path) -> Tree:
    """Give the same folder with a copy of its index. A tree's first scan repairs nothing."""
    real = workspace.tree
    tree = Tree(real.repository, real.root, index, workspace.shell.run_mark, lambda _: None)
    tree.commit = real.commit
    tree.foreign = set(real.foreign)
    if real.index.is_file():
        shutil.copy2(real.index, index)  # git needs the mtime to spot same-second edits
    return tree


def _commit(tree: Tree, deleted: list[str], written: list[str]) -> str:
    tree.git("update-index", "-z", "--force-remove", "--stdin", stdin=nul_joined(deleted))
    tree.git("update-index", "-z", "--add", "--replace", "--stdin", stdin=nul_joined(written))
    content = tree.git("write-tree")
    if content == tree.repository.tree_of(tree.commit):
        return tree.commit
    return tree.repository.commit(content, tree.commit, "Work in progress\n")
