"""A run that an agent drives through MCP: it edits the checkout, and asks for each decision.

No process waits in between. Each decision is a short resume of an in-place run, so a conversation
that is abandoned leaves the checkout just as the agent and the user last had it.
"""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from improve import secrets
from improve.checks.scope import scope_of
from improve.errors import ImproveError
from improve.files import write_whole
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.prompt.writer import Prompt
from improve.record.events import Event, Proposed, Retired, Saved, Spent
from improve.record.journal import Journal
from improve.report.escape import for_commit
from improve.runs.attempt import record_attempt
from improve.runs.litter import MOST_REMOVED, LitterFinder, is_certain, note_litter
from improve.runs.local import LocalExecutor
from improve.runs.locks import Locks
from improve.runs.mode import InPlace, Paused
from improve.runs.reclaim import reclaim_checkout
from improve.runs.turns import Turn
from improve.text import listing, one_line
from improve.workers.base import Worker
from improve.workers.final_reply import read_reply
from improve.workspace import checkout
from improve.workspace.base import OpenClean, Workspace
from improve.workspace.byproducts import Byproducts
from improve.workspace.generated import is_generated
from improve.workspace.removed import Removed
from improve.workspace.tree import Tree

_WORKER = "mcp"
# The untracked paths as the agent's turn began. Only these runs have this file beside the journal.
_UNTRACKED = "guest.json"
_AIM = "aim.json"  # beside a prompt: its target, and the attempt that it asks to have mended
_FINISHED = Retired(0, "exhausted", "The agent has no more changes to offer.")


def is_agent_driven(journal: Journal) -> bool:
    return (journal.folder / _UNTRACKED).exists()


class AgentDriven(InPlace):
    """The agent is present. It begins a run, or resumes one with the `action` that it has taken."""

    name = "This run"
    alternative = "call `run`"
    closing = (
        "Leave your edits in the files, uncommitted, "
        "and call `decide` with one line that says what you changed. "
        "Above that line, give each bug that you found in the project and did not fix "
        "a line of its own that starts with `BUG:`."
    )
    # There is one worker, and it can refactor before it asks.
    recipe_keys: ClassVar[dict[str, Any]] = {"worker": "auto", "tolerate": 0, "max_cost": None}

    def __init__(self, action: str = "") -> None:
        self._action = action

    def before_resume(
        self, repository: Repository, journal: Journal, own: list[str], locks: Locks, discard: bool
    ) -> list[Event]:
        locks.hold_checkout(repository)
        _refuse_unless_waiting(repository, journal)
        _take_change(self._action, repository, journal, own)
        return reclaim_checkout(repository, journal, own, discard)

    def remember_checkout(self, repository: Repository, journal: Journal, own: list[str]) -> None:
        # What is untracked as the agent's turn begins is no part of its change.
        with _open_tree(repository, journal, own) as tree:
            scan = tree.scan()
        write_whole(journal.folder / _UNTRACKED, json.dumps(scan.new + scan.ignored))

    def executor(
        self, journal: Journal, workspace: Workspace, open_clean: OpenClean
    ) -> LocalExecutor:
        return _WaitsForAgent(journal, workspace, open_clean)


class AgentGone(InPlace):
    """The agent has finished, or a person resumes its run. All that is left is to end it."""

    def before_resume(
        self, repository: Repository, journal: Journal, own: list[str], locks: Locks, discard: bool
    ) -> list[Event]:
        if _has_nothing_to_measure(repository, journal):
            history = journal.history
            is_at_best = checkout.is_at(repository, history.started.base_branch, history.head)
            is_untouched = is_at_best and not checkout.modified_files(repository, own)
            self.may_confirm = history.is_unconfirmed and is_untouched
            if not self.may_confirm:
                return [_FINISHED]  # the checkout can be left alone
        return super().before_resume(repository, journal, own, locks, discard)

    def executor(
        self, journal: Journal, workspace: Workspace, open_clean: OpenClean
    ) -> LocalExecutor:
        return _WithoutAgent(journal, workspace, open_clean)


class _WithoutAgent(LocalExecutor):
    """Evaluates as usual, but has no worker to call."""

    def attempt(self, turn: Turn, prompt: Prompt, best: Reading) -> Proposed | None:
        self.journal.append(_FINISHED)
        return None

    def _create_workers(self) -> list[Worker]:
        return []


class _WaitsForAgent(_WithoutAgent):
    """In place of calling a worker, it stores the prompt and pauses the run."""

    def attempt(self, turn: Turn, prompt: Prompt, best: Reading) -> Proposed | None:
        self.journal.attach(turn.folder, "prompt.md", prompt.text)
        self.journal.attach(turn.folder, _AIM, json.dumps([prompt.target, prompt.mends]))
        raise Paused


def _has_nothing_to_measure(repository: Repository, journal: Journal) -> bool:
    history = journal.history
    if not history.iterations or history.pending:
        return False
    needs_confirming = history.recipe.goal.met(history.progress(0).best)
    return not needs_confirming and not checkout.was_killed(repository, history.run)


@contextmanager
def _open_tree(repository: Repository, journal: Journal, own: list[str]) -> Iterator[Tree]:
    history = journal.history
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        removed = journal.removed_folder
        tree = checkout.open_tree(repository, index, history.mark, history.head, removed)
        tree.foreign.update(own)
        yield tree


def _refuse_unless_waiting(repository: Repository, journal: Journal) -> None:
    history = journal.history
    if not is_agent_driven(journal):
        raise ImproveError(
            f"The run {history.run} has a worker of its own. Call `begin` for one that you drive."
        )
    if history.ended and history.ended.stop not in ("interrupted", "error"):
        raise ImproveError(
            f"The run has ended. {history.ended.reason} "
            "Your edits are untouched; `begin` starts anew."
        )
    if checkout.was_killed(repository, history.run):
        raise ImproveError(
            "The last decision was killed midway. `improve resume --discard` settles it."
        )
    if not history.iterations:
        raise ImproveError(
            "This run was cut short before its baseline. Call `begin` for a new one."
        )
    if not checkout.is_at(repository, history.started.base_branch, history.head):
        raise ImproveError(
            f"HEAD has moved from {history.head[:12]}, "
            "and a change is judged before it is committed. "
            "Go back there with your edits uncommitted, or call `begin` for a new run."
        )


def _take_change(said: str, repository: Repository, journal: Journal, own: list[str]) -> None:
    """Make the checkout's changes the run's next attempt. A refusal leaves them where they are."""
    history = journal.history
    number = len(history.iterations)
    reply = read_reply(said, is_markdown=False)
    action = one_line(secrets.redact(reply.action), 200) or "Attempt"
    with _open_tree(repository, journal, own) as tree:
        commit, removed = _snapshot(tree, journal, action)
        if commit == history.head and (history.pending or not reply.bugs):
            if history.pending:  # its decision was cut short, and is asked for again
                return
            raise ImproveError(
                "Nothing has changed since the last decision. "
                "Edit the files first, or call `finish`."
            )

        if history.pending:
            replaced = repository.pin(history.unfinished_refs, history.pending.commit)
            journal.append(Saved(number, replaced, "another replaced it"))
        if staged := repository.save_index(history.unfinished_refs):
            journal.append(Saved(number, staged, "it was staged, and differed from the files"))
        journal.append(Spent(_WORKER, None))
        target, mends = _aim_of(journal, number)
        attempt = Proposed(
            iteration=number,
            rung=0,
            worker=_WORKER,
            action=action,
            start=history.head,
            commit=commit,
            seconds=0,
            target=target,
            notes=note_litter(removed, journal),
            removed=removed[:MOST_REMOVED],
            bugs=reply.bugs,
            mends=mends,
        )
        record_attempt(attempt, journal, repository)
        tree.switch(history.head)
        checkout.share_index(tree)


def _aim_of(journal: Journal, number: int) -> tuple[str | None, int | None]:
    with suppress(ValueError):  # an older release stored none
        target, mends = json.loads(journal.attachment(number, _AIM))
        return target, mends
    return None, None


def _snapshot(tree: Tree, journal: Journal, action: str) -> tuple[str, list[Removed]]:
    """Commit what has changed in the checkout since the agent's turn began, without litter."""
    path = journal.folder / _UNTRACKED
    try:
        tree.foreign.update(json.loads(path.read_bytes()))
    except ValueError:
        raise ImproveError(f"{path} is damaged. Call `begin` for a new run.") from None

    scan = tree.scan()
    tree.foreign.update(filter(is_generated, scan.new + scan.ignored))
    scan.new = [new for new in scan.new if not is_generated(new)]
    history = journal.history
    scope = scope_of(tree.repository.prefix, history.recipe, history.started)
    byproducts = Byproducts.of_run(journal.folder)
    litter = LitterFinder(tree, history.recipe, scope, byproducts, action).find(scan)
    # The agent is still running, and needs its state.
    tree.foreign.update(path for path, it in litter.items() if it.why == "agent_state")
    scan.new = [new for new in scan.new if not tree.is_foreign(new)]

    # These may be the user's own work, which no revert should take away. Left in place, they would
    # be measured.
    forbidden = [ignored for ignored in scan.ignored if not is_generated(ignored)]
    forbidden += [changed for changed in scan.tracked if scope.objection(changed)]
    forbidden += [new for new in scan.new if scope.objection(new, is_new=True)]
    forbidden = [it for it in forbidden if it not in litter or not is_certain(litter[it])]
    if forbidden:
        raise ImproveError(
            f"Nothing was judged or touched: {listing(forbidden, 8)} may not be changed in this "
            "run, or git ignores it. Undo that if you did it, and call `decide` again. "
            "If you did not, ask the user."
        )

    scan.ignored = []
    tree.spare_empty_folders()
    commit = tree.snapshot(scan, f"{for_commit(action)}\n", lambda it: it not in litter)
    return commit, list(dict.fromkeys(litter.values()))
