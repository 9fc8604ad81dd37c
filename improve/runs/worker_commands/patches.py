"""improve-show: the patch of an earlier attempt, with no file that the worker may not read."""

import os

from improve.decide import Cause
from improve.git.repository import Repository
from improve.record.events import Iteration
from improve.record.history import History
from improve.runs.worker_commands.call import WorkerCall
from improve.runs.worker_commands.file_commands import files_of
from improve.runs.worker_commands.mailbox import ClientAnswer, ClientRequest, RequestRefused
from improve.text import count, listing, one_line
from improve.workers.api.files import WorkspaceFiles
from improve.workers.base import LONGEST_PATCH

_HOLDS_A_SECRET = Cause("check", "secrets")
_PATCH = ("diff-tree", "-p", "--binary", "-M", "--no-ext-diff", "--no-textconv")


def show(request: ClientRequest, call: WorkerCall, repository: Repository) -> ClientAnswer:
    number, *names = request.arguments
    with files_of(call.job, request.folder) as files:
        patch = patch_of(number, names, call.history, repository, files)
    return ClientAnswer(patch, succeeded=True, is_patch=True)


def patch_of(
    number: str, names: list[str], history: History, repository: Repository, files: WorkspaceFiles
) -> str:
    """Give an attempt's change to these files or folders, or else to all. No byte is altered."""
    row = _attempt(number, history)
    old = repository.git("rev-parse", f"{row.commit}^")
    new = _whole_change(row, history)
    changed = [change.path for change in repository.changes(old, new)]
    wanted = [path for path in changed if not names or _is_named(path, names, files)]
    shown = [path for path in wanted if files.may_show(path)]
    if not shown:
        raise RequestRefused(f"attempt {number} changed no such file, or none that you may read")

    only = [] if shown == changed else shown
    patch = repository.git.raw(*_PATCH, old, new, "--", *only)
    if len(patch) > LONGEST_PATCH:
        paths = [files.name(files.root / path) for path in shown]
        raise RequestRefused(f"the patch is too long. Name some of its files: {listing(paths, 50)}")
    if shown == wanted:
        return os.fsdecode(patch)
    left_out = count(len(wanted) - len(shown), "file")
    return f"Left out: {left_out} that you may not read.\n{os.fsdecode(patch)}"


def _is_named(path: str, names: list[str], files: WorkspaceFiles) -> bool:
    named = [os.path.normpath(files.folder / name) for name in names]
    return any(map((files.root / path).is_relative_to, named))


def commits_to_show(history: History) -> list[str]:
    """List the commits that `patch_of` may need."""
    rows = [row for row in history.attempts if row.commit and row.cause != _HOLDS_A_SECRET]
    return [_whole_change(row, history) for row in rows]


def _attempt(number: str, history: History) -> Iteration:
    rows = {str(row.iteration): row for row in history.attempts}
    if number not in rows:
        changed = [name for name, row in reversed(rows.items()) if row.commit]
        others = f"These have a patch: {listing(changed, 20)}" if changed else "None has a patch"
        raise RequestRefused(f"there is no earlier attempt {one_line(number, 40)}. {others}")
    row = rows[number]
    if not row.commit:
        raise RequestRefused(f"attempt {number} changed nothing")
    if row.cause == _HOLDS_A_SECRET:
        raise RequestRefused(f"the patch of attempt {number} is not shown, as it holds a secret")
    return row


def _whole_change(row: Iteration, history: History) -> str:
    """Give an attempt's commit or, if only a part was kept, the commit that adds the rest."""
    assert row.commit
    saved = [it.commit for it in history.saved if it.iteration == row.iteration]
    return saved[-1] if row.salvaged and saved else row.commit  # the last is saved with the keep
