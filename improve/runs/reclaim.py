"""Taking the user's checkout back, when an in-place run is resumed."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.record.events import Event, Note, Saved
from improve.record.journal import Journal
from improve.text import listing
from improve.workspace import checkout
from improve.workspace.backup import Backup, is_rebuilt
from improve.workspace.generated import is_generated
from improve.workspace.tree import Tree


@dataclass(frozen=True)
class _Differences:
    """How the checkout differs from the run's best commit."""

    changed: list[str]  # all of them
    staged: list[str]
    ignored: list[str]  # new ignored files, which the killed attempt may have left


def reclaim_checkout(
    repository: Repository, journal: Journal, own: list[str], discard: bool
) -> list[Event]:
    """Bring the checkout to the run's best commit, or refuse. Return the events to record."""
    history = journal.history
    branch = history.started.base_branch
    best = history.head
    backup = Backup(repository.git_dir, history.run, repository.root, own)
    users_paths = backup.foreign_paths()
    was_killed = users_paths is not None

    # A kill can fall between a keep's row in the journal and the move of the branch.
    head = repository.resolve("HEAD")
    is_behind = was_killed and bool(history.keeps) and head == repository.resolve(f"{best}^")
    has_moved = repository.branch() != branch or (head != best and not is_behind)
    if has_moved and not was_killed:
        raise ImproveError(
            f"The run left {branch or 'HEAD'} at {best[:12]}, and the checkout has moved since. "
            "Go back there, or start a new run."
        )

    backup.load()
    number = len(history.iterations)
    removed = journal.removed_folder()
    before = removed.with_name("before")
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        tree = checkout.open_tree(repository, index, history.mark, best, lambda: removed)
        staged = [] if is_behind else checkout.modified_files(repository, own)
        found = _differences(tree, own, users_paths, staged)
        if (found.changed or has_moved) and not discard:
            raise _needs_discard(found.changed, was_killed)

        refs = history.unfinished_refs
        checkout.unlock(repository, branch, refs)
        saved = [repository.save_index(refs)] if found.staged else []
        tree.repair()
        restored = backup.restore(None)
        edited = backup.export_edited(before)
        knows_the_users_folders = was_killed and discard  # then any others are the attempt's
        if not knows_the_users_folders:
            tree.spare_empty_folders()
        saved.append(tree.put_away(best, refs))
        if has_moved:
            saved.append(checkout.put_head(repository, branch, best, refs))
        checkout.share_index(tree)
        repository.set_head(branch, best)

    events: list[Event] = [Saved(number, it, "--discard cleared it") for it in saved if it]
    if events:
        events.append(Note(f"What was in the checkout is saved: improve show {number}"))
    if found.ignored:
        where = removed.relative_to(repository.folder)
        events.append(Note(f"New ignored files are moved to {where}: {listing(found.ignored)}"))
    if edited:
        where = before.relative_to(repository.folder)
        changed = f"Untracked files have changed: {listing(edited)}."
        events.append(Note(f"{changed} What they held before is in {where}"))
    if restored:
        events.append(Note(f"Restored untracked files that had gone: {listing(restored)}"))
    return events


def _differences(
    tree: Tree, own: list[str], users_paths: list[str] | None, staged: list[str]
) -> _Differences:
    """Scan the checkout, and mark in the tree the paths that are to be left alone.

    `users_paths` are the untracked paths that the run found there, if it was killed.
    """
    tree.foreign.update(own, users_paths or [])
    scan = tree.scan()
    new = []
    ignored = []
    if users_paths is None:
        tree.foreign.update(scan.new)  # the run tidied up after itself, so these are the user's
    else:
        new = [path for path in scan.new if not is_generated(path)]
        # Left in place, an ignored file of the attempt's would count toward later measurements.
        ignored = [path for path in scan.ignored if not is_generated(path)]
        ignored = [path for path in ignored if not is_rebuilt(tree.root, path)]
    tree.foreign.update(set(scan.ignored) - set(ignored))
    return _Differences(sorted({*scan.tracked, *staged, *ignored, *new}), staged, ignored)


def _needs_discard(changed: list[str], was_killed: bool) -> ImproveError:
    what = f"changes to {listing(changed)}" if changed else "moved to another commit"
    if was_killed:
        problem = f"The checkout has {what}, which may be yours or the cut-off attempt's."
    else:
        problem = f"The checkout has {what}, which the run did not make."
    return ImproveError(
        f"{problem} `improve resume --discard` saves that as a commit, clears it and goes on."
    )
