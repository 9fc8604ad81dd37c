"""A run whose worker calls us: an agent edits the checkout, and asks for a decision on each change.

No process waits in between. Each decision is a short resume of an in-place run, so a conversation that is abandoned
leaves the checkout just as the agent and the user last had it.
"""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from improve import secrets
from improve.checks.scope import scope_of
from improve.errors import ImproveError
from improve.files import write_whole
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.prompt.writer import Briefer
from improve.record.events import Proposed, Retired, Saved, Spent
from improve.record.journal import Journal
from improve.report.escape import for_commit
from improve.runs.turns import Turn
from improve.text import listing, one_line
from improve.workspace import in_place
from improve.workspace.generated import is_generated
from improve.workspace.tree import Tree

NAME = "mcp"
_UNTRACKED = "guest.json"  # beside the journal, in the runs of a guest only
FINISHED = Retired(0, "exhausted", "The agent has no more changes to offer.")
RECIPE_KEYS = {
    "worker": "auto",
    "tolerate": 0,
    "max_cost": None,
}  # one worker, which can refactor before it asks
_CLOSING = "Leave your edits in the files, uncommitted, and call `decide` with one line that says what you changed."


class Paused(Exception):
    """It is the guest's turn."""


def hand_over(briefer: Briefer, turn: Turn, best: Reading, is_present: bool) -> None:
    """In place of a worker's call. The guest is absent from `improve resume`, and once it has finished."""
    if not is_present:
        briefer.journal.append(FINISHED)
        return
    briefer.brief(turn.folder, turn.slot, turn.of, best, _CLOSING)
    raise Paused


def is_guests(journal: Journal) -> bool:
    return (journal.folder / _UNTRACKED).exists()


def can_just_end(repository: Repository, journal: Journal) -> bool:
    """Whether a resume without the guest has nothing to judge or confirm, and so can leave the checkout alone."""
    history = journal.history
    if not is_guests(journal) or not history.iterations or history.pending:
        return False
    return not history.recipe.goal.met(history.progress(0).best) and not in_place.was_killed(
        repository, history.run
    )


@contextmanager
def _checkout(repository: Repository, journal: Journal, own: list[str]) -> Iterator[Tree]:
    history = journal.history
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        tree = in_place.checkout_tree(
            repository, index, history.mark, history.head, journal.removed_folder
        )
        tree.foreign.update(own)
        yield tree


def note_untracked(repository: Repository, journal: Journal, own: list[str]) -> None:
    """What is untracked as the guest's turn begins is no part of its change."""
    with _checkout(repository, journal, own) as tree:
        scan = tree.scan()
    write_whole(journal.folder / _UNTRACKED, json.dumps(scan.new + scan.ignored))


def take_change(action: str, repository: Repository, journal: Journal, own: list[str]) -> None:
    """Make the checkout's changes the run's next attempt. A refusal leaves them where they are."""
    history, number = journal.history, len(journal.history.iterations)
    _refuse_unless_waiting(repository, journal)
    action = one_line(secrets.redact(action), 200) or "Attempt"
    with _checkout(repository, journal, own) as tree:
        commit = _snapshot(tree, journal, f"{for_commit(action)}\n")
        if commit == history.head:
            if history.pending:  # its decision was cut short, and is asked for again
                return
            raise ImproveError(
                "Nothing has changed since the last decision. Edit the files first, or call `finish`."
            )
        unfinished = f"{history.refs}/unfinished"
        if history.pending:
            journal.append(
                Saved(
                    number,
                    repository.pin(unfinished, history.pending.commit),
                    "another replaced it",
                )
            )
        if staged := repository.save_index(unfinished):
            journal.append(Saved(number, staged, "it was staged, and differed from the files"))
        repository.set_refs({f"{history.refs}/{number}": commit})
        journal.append(Spent(NAME, None))
        journal.append(Proposed(number, 0, NAME, action, history.head, commit, seconds=0))
        tree.switch(history.head)
        in_place.share_index(tree)


def _refuse_unless_waiting(repository: Repository, journal: Journal) -> None:
    history = journal.history
    if not is_guests(journal):
        raise ImproveError(
            f"The run {history.run} has a worker of its own. Call `begin` for one that you drive."
        )
    if history.ended and history.ended.stop not in ("interrupted", "error"):
        raise ImproveError(
            f"The run has ended. {history.ended.reason} Your edits are untouched; `begin` starts anew."
        )
    if in_place.was_killed(repository, history.run):
        raise ImproveError(
            "The last decision was killed midway. `improve resume --discard` settles it."
        )
    if not history.iterations:
        raise ImproveError(
            "This run was cut short before its baseline. Call `begin` for a new one."
        )
    if (repository.resolve("HEAD"), repository.branch()) != (
        history.head,
        history.started.base_branch,
    ):
        raise ImproveError(
            f"HEAD has moved from {history.head[:12]}, and a change is judged before it is committed. "
            "Go back there with your edits uncommitted, or call `begin` for a new run."
        )


def _snapshot(tree: Tree, journal: Journal, message: str) -> str:
    try:
        tree.foreign.update(json.loads((journal.folder / _UNTRACKED).read_bytes()))
    except ValueError:
        raise ImproveError(
            f"{journal.folder / _UNTRACKED} is damaged. Call `begin` for a new run."
        ) from None
    scope, scan = (
        scope_of(tree.repository.prefix, journal.history.recipe, journal.history.started),
        tree.scan(),
    )
    tree.foreign.update(filter(is_generated, scan.new + scan.ignored))
    scan.new, hidden = (
        [path for path in paths if not is_generated(path)] for paths in (scan.new, scan.ignored)
    )
    # These may be the user's own work, which no revert should take away. Left in place, they would be measured.
    if stray := hidden + [path for path in scan.tracked + scan.new if not scope.allows(path)]:
        raise ImproveError(
            f"Nothing was judged or touched: {listing(stray, 8)} may not be changed in this run, or git ignores it. "
            "Undo that if you did it, and call `decide` again. If you did not, ask the user."
        )
    scan.ignored = []
    tree.spare_empty_folders()
    return tree.snapshot(scan, message, lambda _: True)
