"""Operations on the user's own checkout. Whatever they take out of it is saved first."""

import itertools
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from improve.files import make_writable, remove
from improve.git.command import nul_joined
from improve.git.repository import ABSENT, Repository
from improve.project.paths import with_folders
from improve.workspace.backup import Backup
from improve.workspace.bytecode import drop_bytecode
from improve.workspace.generated import is_generated
from improve.workspace.tree import Tree

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def modified_files(repository: Repository, own: list[str]) -> list[str]:
    return [path for path in repository.uncommitted().modified if path not in own]


def is_merging(repository: Repository) -> bool:
    """Whether a merge, a rebase or the like is under way."""
    return any((repository.git_dir / name).exists() for name in _UNDER_WAY)


def is_at(repository: Repository, branch: str | None, commit: str) -> bool:
    return repository.resolve("HEAD") == commit and repository.branch() == branch


def was_killed(repository: Repository, run: str) -> bool:
    """Whether an in-place run died without tidying up, which leaves its backup behind."""
    return Backup(repository.git_dir, run, repository.root, []).foreign_paths() is not None


def open_tree(
    repository: Repository, index: Path, mark: str, commit: str, removed: Callable[[], Path]
) -> Tree:
    """Drive the checkout through a private index. What the tree deletes goes to `removed()`."""
    tree = Tree(repository, repository.root, index, mark, partial(set_aside, repository, removed))
    users_index = repository.git_dir / "index"
    if users_index.exists():
        shutil.copy2(users_index, index)  # for its sparse and assume-unchanged marks
    tree.adopt(commit)
    return tree


def set_aside(repository: Repository, removed: Callable[[], Path], path: Path) -> None:
    """Move a path out of the checkout, into the first folder that has room for its name."""
    relative = path.relative_to(repository.root)
    is_worth_saving = (path.is_file() or path.is_dir()) and not is_generated(relative.as_posix())
    if not is_worth_saving:
        remove(path)
        return

    for number in itertools.count(1):
        folder = removed() if number == 1 else removed().with_name(f"removed-{number}")
        target = folder / relative
        if not os.path.lexists(target) and not any(parent.is_file() for parent in target.parents):
            break
    target.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        make_writable(path)
    shutil.move(path, target)


def switch_unedited(tree: Tree, commit: str) -> None:
    """Give each path that still holds what the tree's commit has the content of another commit."""
    repository = tree.repository
    changes = repository.changes(tree.commit, commit)
    if not changes:
        return
    tree.git("update-index", "-q", "--refresh", ok=(0, 1))
    scan = tree.scan()
    edited = {*scan.tracked, *scan.new, *scan.ignored, *tree.foreign}
    files = repository.files(commit)
    holding_edits = with_folders(edited)
    unedited = {}
    for change in changes:
        is_edited = not edited.isdisjoint(with_folders([change.path]))
        if not is_edited and change.path not in holding_edits:
            unedited[change.path] = files.get(change.path, _no_file(commit))
    if not unedited:
        return
    target = repository.compose(tree.commit, unedited, "The paths that nobody has edited\n")
    # Git looks at each file once more, and refuses them all if one was saved since the scan.
    tree.git("read-tree", "-m", "-u", tree.commit, target)
    tree.commit = target
    drop_bytecode(tree.root, unedited, None)


def stage_from(repository: Repository, commit: str, paths: set[str]) -> None:
    """Make the user's index hold a commit's version of these paths. All else stays staged."""
    files = repository.files(commit)
    lines = []
    for path in sorted(paths):
        mode, name = files.get(path, _no_file(commit))
        lines.append(f"{mode} {name}\t{path}")
    _break_locks([repository.git_dir / "index.lock"])
    repository.git("update-index", "-z", "--replace", "--index-info", stdin=nul_joined(lines))
    repository.git("update-index", "-q", "--refresh", ok=(0, 1, 128))


def _no_file(commit: str) -> tuple[str, str]:
    """Give the mode and object that delete a path from an index."""
    return ABSENT, "0" * len(commit)


def share_index(tree: Tree) -> None:
    """Replace the user's index with the tree's, so that `git status` shows what the tree holds."""
    users_index = tree.repository.git_dir / "index"
    _break_locks([users_index.with_name("index.lock")])
    copy = shutil.copy2(tree.index, users_index.with_name("index.improve"))
    os.replace(copy, users_index)


def unlock(repository: Repository, branch: str | None, refs: str) -> None:
    """Free all that the run moves: the index, HEAD, the branch and the refs under `refs`."""
    locks = [repository.git_dir / "index.lock", repository.git_dir / "HEAD.lock"]
    if branch:
        locks.append(repository.common_dir / f"refs/heads/{branch}.lock")
    locks += (repository.common_dir / refs).glob("*.lock")
    _break_locks(locks)


def put_head(repository: Repository, branch: str | None, commit: str, refs: str) -> str | None:
    """Point HEAD back at the run's commit. Where it was is pinned under `refs`, and returned."""
    was = repository.resolve("HEAD")
    if was == commit and repository.branch() == branch:
        return None
    branch_was = repository.resolve(f"refs/heads/{branch}") if branch else None
    for other in {was, branch_was}:
        if other and other != commit:
            repository.pin(refs, other)
    for name in _UNDER_WAY:
        remove(repository.git_dir / name)
    repository.set_head(branch, commit)
    return was


def _break_locks(locks: list[Path]) -> None:
    """Remove the locks of a git that was killed. A live one, such as an editor's, gets a second."""
    give_up = time.monotonic() + 1
    held = [lock for lock in locks if lock.exists()]
    while held and time.monotonic() < give_up:
        time.sleep(0.02)
        held = [lock for lock in held if lock.exists()]
    for lock in held:
        lock.unlink(missing_ok=True)
