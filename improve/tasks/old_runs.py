"""Removes the journals and refs of old runs. A plan's runs go all together, with its record."""

import time
from contextlib import ExitStack
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove
from improve.git.repository import Repository
from improve.record.inbox import Inbox
from improve.record.journal import Journal
from improve.record.run_folders import STATE, last_active, runs, started_in
from improve.runs.locks import lock
from improve.tasks.record import records
from improve.workspace.checkout import was_killed


def remove_old_runs(where: Path, days: int) -> tuple[list[str], dict[str, str]]:
    """Return the runs that were removed, and why each other one that is as old has stayed."""
    folders = {folder.name: folder for folder in runs(where)}
    if not folders:
        return [], {}
    repository = Repository(started_in(next(iter(folders.values()))))
    plans = {plan.run: plan for plan in records(repository.folder)}
    groups = {}  # by the id of a plan, or of a run that is in none
    for plan in plans.values():
        groups[plan.run] = [folders.pop(it.run) for it in plan.entries if it.run in folders]
    groups |= {name: [folder] for name, folder in folders.items()}

    removed = []
    stayed = {}
    cutoff = time.time() - days * 86_400
    for name, group in groups.items():
        if not group or max(map(last_active, group)) > cutoff:
            continue
        if name in plans and plans[name].stop is None:
            stayed[name] = "this plan is still going, or was killed. `improve work` finishes it."
            continue
        try:
            _remove(repository, name, group)
        except ImproveError as why:
            stayed[name] = str(why)
        else:
            removed += [folder.name for folder in group]
    return removed, stayed


def _remove(repository: Repository, name: str, group: list[Path]) -> None:
    with ExitStack() as locks:
        for folder in group:
            locks.enter_context(lock(folder, 0, "it is still going."))
            _refuse_to_lose_work(repository, folder)
        # The journals go last, so that what a kill leaves is found the next time.
        remove(repository.folder / STATE / "plans" / name)
        for run in {name, *(folder.name for folder in group)}:
            remove(Inbox.of(repository.git_dir, run).folder)
        for folder in group:
            own = f"refs/improve/{folder.name}/"
            refs = repository.git("for-each-ref", "--format=%(refname)", own).split()
            repository.set_refs(dict.fromkeys(refs))
            remove(folder)


def _refuse_to_lose_work(repository: Repository, folder: Path) -> None:
    history = Journal.read(folder).history
    if was_killed(repository, history.run) or (history.keeps and not history.ended):
        raise ImproveError(f"it has not ended. `improve resume {history.run}` hands over its work.")
    taken = [*folder.glob("*/removed*"), *folder.glob("*/before")]
    if taken or (history.started.in_place and history.saved):
        raise ImproveError(
            "it holds files or edits from your checkout, which `improve show` finds. "
            f"Once you have what you need, delete {folder}."
        )
