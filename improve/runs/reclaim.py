"""Taking the checkout back for an in-place run that is resumed."""

import tempfile
from pathlib import Path

from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.record.events import Event, Note, Saved
from improve.record.history import History
from improve.text import listing
from improve.workspace.backup import Backup, is_rebuilt
from improve.workspace.generated import is_generated
from improve.workspace.in_place import checkout_tree, modified_files, put_head, share_index, unlock


def reclaim(repository: Repository, history: History, own: list[str], discard: bool) -> list[Event]:
    """Bring the checkout to the run's best commit for a resume, or refuse. Returns what to record."""
    branch, best = history.started.base_branch, history.head
    backup = Backup(repository.git_dir, history.run, repository.root, own)
    was_foreign = backup.foreign_paths()  # None unless the run was killed
    head = repository.resolve("HEAD")
    # A kill can fall between a keep's row in the journal and the branch's move.
    behind = (
        was_foreign is not None and bool(history.keeps) and head == repository.resolve(f"{best}^")
    )
    moved = repository.branch() != branch or (head != best and not behind)
    if moved and was_foreign is None:
        raise ImproveError(
            f"The run left {branch or 'HEAD'} at {best[:12]}, and the checkout has moved since. "
            "Go back there, or start a new run."
        )
    backup.load()
    with tempfile.TemporaryDirectory() as scratch:
        place = (
            repository.folder
            / ".improve"
            / "runs"
            / history.run
            / str(len(history.iterations))
            / "removed"
        )
        tree = checkout_tree(repository, Path(scratch, "index"), history.mark, best, lambda: place)
        tree.foreign.update(own, was_foreign or [])
        scan = tree.scan()
        # Left in place, an ignored file of the killed attempt's would count toward every later measurement.
        hidden = [
            p
            for p in scan.ignored
            if was_foreign and not is_generated(p) and not is_rebuilt(tree.root, p)
        ]
        tree.foreign.update({*scan.ignored} - {*hidden}, scan.new if was_foreign is None else [])
        staged = [] if behind else modified_files(repository, own)
        changes = sorted(
            {
                *scan.tracked,
                *staged,
                *hidden,
                *(p for p in scan.new if was_foreign and not is_generated(p)),
            }
        )
        if (changes or moved) and not discard:
            what = f"changes to {listing(changes)}" if changes else "moved to another commit"
            raise ImproveError(
                f"The checkout has {what}, which may be yours or the cut-off attempt's. "
                "`improve resume --discard` saves that as a commit, clears it and goes on."
            )
        refs, number = f"{history.refs}/unfinished", len(history.iterations)
        unlock(repository, branch, refs)
        saved = [repository.save_index(refs) if staged else None]
        tree.repair()
        restored, edited = backup.restore(None), backup.export_edited(place.with_name("before"))
        if (
            was_foreign is None or not discard
        ):  # otherwise the user's are listed, and the rest are the attempt's
            tree.spare_empty_folders()
        saved += [
            tree.put_away(best, refs),
            put_head(repository, branch, best, refs) if moved else None,
        ]
        share_index(tree)
        repository.set_head(branch, best)
    events: list[Event] = [
        Saved(number, commit, "--discard cleared it") for commit in saved if commit
    ]
    if events:
        events.append(Note(f"What was in the checkout is saved: improve show {number}"))
    if hidden:
        events.append(
            Note(
                f"New ignored files are moved to {place.relative_to(repository.folder)}: {listing(hidden)}"
            )
        )
    if edited:
        where = place.with_name("before").relative_to(repository.folder)
        events.append(
            Note(
                f"Untracked files have changed: {listing(edited)}. What they held before is in {where}"
            )
        )
    return events + (
        [Note(f"Restored untracked files that had gone: {listing(restored)}")] if restored else []
    )
