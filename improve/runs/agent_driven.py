"""A run that an agent drives through MCP: it edits the checkout, and asks for each decision.

No process waits in between. Each decision is a short resume, which takes a snapshot of the checkout
and evaluates it in a separate workspace. So whatever is saved meanwhile stays, and so does the edit
of a decision that is cancelled. A project that runs only at its own path is measured there instead.
"""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from improve import secrets
from improve.decide import Decision
from improve.errors import ImproveError
from improve.evaluate.evidence import Evaluation, Evidence
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.process import Shell, interrupts
from improve.prompt.writer import Prompt
from improve.record.events import Event, Iteration, Proposed, Retired, Saved, Spent
from improve.record.history import History
from improve.record.journal import Journal
from improve.report.escape import for_commit
from improve.runs.agent_checkout import AgentCheckout, is_agent_driven
from improve.runs.attempt import record_attempt
from improve.runs.giving_up import given_up, retire
from improve.runs.litter import MOST_REMOVED, LitterFinder, is_certain, note_litter
from improve.runs.local import LocalExecutor
from improve.runs.locks import Locks
from improve.runs.mode import InPlace, Paused
from improve.runs.reclaim import reclaim_checkout
from improve.runs.rows import attempt_row
from improve.runs.turns import Turn
from improve.text import listing, one_line
from improve.workers.base import Worker
from improve.workers.final_reply import read_reply
from improve.workspace import checkout
from improve.workspace.backup import Backup
from improve.workspace.base import OpenClean, Workspace
from improve.workspace.byproducts import Byproducts
from improve.workspace.generated import is_generated
from improve.workspace.removed import Removed
from improve.workspace.scan import Scan
from improve.workspace.shared_checkout import SharedCheckoutWorkspace
from improve.workspace.stand_in import StandInWorkspace
from improve.workspace.tree import Tree

_WORKER = "mcp"
_AIM = "aim.json"  # beside a prompt: its target, and the attempt that it asks to have mended
_FINISHED = Retired(0, "exhausted", "The agent has no more changes to offer.")


class _BesideTheCheckout(InPlace):
    """Keeps on the user's branch, as an in-place run does, but only once the call has ended."""

    def __init__(self) -> None:
        self._passed_over: set[str] = set()  # what was in the checkout, and is in no commit

    def workspace(
        self, repository: Repository, journal: Journal, private: Path, shell: Shell, own: list[str]
    ) -> Workspace:
        files = AgentCheckout(repository, journal, own)
        files.remember_branch()
        if not files.has_stand_in:
            return self._checkout_itself(files, private, shell)
        return StandInWorkspace(
            repository,
            journal.history.recipe,
            private,
            shell,
            own,
            users_paths=files.untracked,
            not_copied=files.left_alone,
            is_first=not journal.history.iterations,
            on_close=partial(self._end_call, files),
        )

    def publish(self, repository: Repository, history: History) -> str | None:
        branch = super().publish(repository, history)
        tip = repository.resolve(f"refs/heads/{branch}") if branch else None
        return branch if tip and repository.is_ancestor(history.head, tip) else None

    def _checkout_itself(self, files: AgentCheckout, private: Path, shell: Shell) -> Workspace:
        history = files.history
        if not files.is_at_best:
            raise ImproveError(
                f"This run measures in the checkout, and HEAD has moved from {history.head[:12]}. "
                "Go back there, or start a new run."
            )
        foreign = {*files.untracked, *files.left_alone, *self._passed_over}
        found = files.save_for_measuring(foreign)
        byproducts = Byproducts.of_run(files.journal.folder).new

        def on_close(last_given: str, made: set[str]) -> None:
            files.update_files(last_given, found)
            files.name_set_aside(byproducts)
            self._end_call(files, made)

        return SharedCheckoutWorkspace(
            files.repository,
            history.recipe,
            private,
            shell,
            files.own,
            history.run,
            history.unfinished_refs,
            files.journal.removed_folder,
            found=found,
            foreign=foreign,
            on_close=on_close,
        )

    def _end_call(self, files: AgentCheckout, made: set[str]) -> None:
        """Update the checkout. `made` are the paths outside git that the recipe's commands make."""
        files.catch_up()


class AgentDriven(_BesideTheCheckout):
    """The agent is present. It begins a run, or resumes one with the `action` that it has taken."""

    name = "This run"
    alternative = "call `run`"
    closing = (
        "The `show` tool gives the patch of any earlier attempt.\n"
        "Leave your edits in the files, uncommitted, "
        "and call `decide` with one line that says what you changed. "
        "Above that line, give each bug that you found in the project and did not fix "
        "a line of its own that starts with `BUG:`, "
        "and each thing that later attempts should know one that starts with `NOTE:`.\n"
        "If you see no honest way forward, it is fine to stop: change nothing, "
        "and give `decide` a line that starts with `GIVE UP:` and says why."
    )
    # There is one worker, and it can refactor before it asks.
    recipe_keys: ClassVar[dict[str, Any]] = {"worker": "auto", "tolerate": 0, "max_cost": None}

    def __init__(self, action: str = "", why_no_stand_in: str | None = None) -> None:
        """With `why_no_stand_in`, a run that begins measures in the checkout itself."""
        super().__init__()
        self._action = action
        self._why_no_stand_in = why_no_stand_in
        self._begun: Journal | None = None
        self._snapshot: str | None = None  # the commit that the checkout held as the call began
        self.saved_meanwhile: list[str] = []  # since then; known once the call has ended
        self.head_has_moved = False  # likewise

    @property
    def got_no_baseline(self) -> bool:
        """Whether a run began and has no baseline, although there was time left for one."""
        if self._begun is None or self._begun.history.iterations:
            return False
        seconds_left = self._begun.seconds_left
        return seconds_left is None or seconds_left > 0

    def before_resume(
        self, repository: Repository, journal: Journal, own: list[str], locks: Locks, discard: bool
    ) -> list[Event]:
        locks.hold_checkout(repository)
        files = AgentCheckout(repository, journal, own)
        files.catch_up()
        _refuse_unless_waiting(files)
        with files.tree(journal.history.head) as tree:
            _take_change(self._action, tree, files)
        self._snapshot = tree.commit
        self._passed_over = tree.foreign
        return []

    def remember_checkout(self, repository: Repository, journal: Journal, own: list[str]) -> None:
        if is_agent_driven(journal):  # it began earlier, and only pauses
            return
        self._begun = journal
        files = AgentCheckout(repository, journal, own)
        files.remember_untracked()
        if self._why_no_stand_in is None:
            files.remember_stand_in()
        else:
            journal.say(
                "This run measures in the checkout itself, so save no file during a call. "
                f"A separate workspace gave no baseline: {self._why_no_stand_in}"
            )

    def executor(
        self, journal: Journal, workspace: Workspace, open_clean: OpenClean
    ) -> LocalExecutor:
        return _WaitsForAgent(journal, workspace, open_clean)

    def _end_call(self, files: AgentCheckout, made: set[str]) -> None:
        history = files.history
        with files.tree(self._snapshot or history.head) as tree:
            tree.foreign.update(self._passed_over)
            scan = tree.scan()
        saved = scan.tracked + scan.new
        self.saved_meanwhile = sorted(path for path in saved if not is_generated(path))
        # An edit of the user's need not hold up the next decision, unless it would be measured.
        users_edits = files.forbidden(scan) if files.has_stand_in else {}
        files.leave_alone({*made, *users_edits})

        # Whoever cancels a call never hears its verdict, and expects the edit to be there.
        is_judged = not history.pending and not interrupts.received()
        files.catch_up(self._snapshot if is_judged else None)
        self.head_has_moved = not files.is_at_best


class AgentGone(_BesideTheCheckout):
    """The agent has finished, or a person resumes its run. All that is left is to end it."""

    def __init__(self, judges_what_waits: bool = True) -> None:
        """An attempt waits if its decision was cut short."""
        super().__init__()
        self._judges_what_waits = judges_what_waits

    def before_resume(
        self, repository: Repository, journal: Journal, own: list[str], locks: Locks, discard: bool
    ) -> list[Event]:
        history = journal.history
        if history.is_over:
            return []
        locks.hold_checkout(repository)
        if checkout.was_killed(repository, history.run):  # by a release that measured in there
            events = reclaim_checkout(repository, journal, own, discard)
            Backup(repository.git_dir, history.run, repository.root, own).delete()
            return events

        files = AgentCheckout(repository, journal, own)
        files.catch_up()
        waiting = history.pending
        if not _is_short_of_its_goal(history) or (waiting and self._judges_what_waits):
            return []  # there is something to measure
        # The user may have gone on from best, or have edits where it would be measured.
        is_in_the_way = not files.has_stand_in and checkout.modified_files(repository, own)
        self.may_confirm = files.is_at_best and not is_in_the_way
        return [_withdrawn_row(waiting, journal), _FINISHED] if waiting else [_FINISHED]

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


def can_go_on(history: History) -> bool:
    """Whether the run waits for the agent, as it also does after a call that was cut short."""
    return history.ended is None or history.ended.stop in ("interrupted", "error")


def _is_short_of_its_goal(history: History) -> bool:
    return bool(history.iterations) and not history.recipe.goal.met(history.progress(0).best)


def _withdrawn_row(attempt: Proposed, journal: Journal) -> Iteration:
    history = journal.history
    decision = Decision("rejected", "the run was finished before it was judged")
    evaluation = Evaluation(decision, Evidence(attempt.commit))
    best = Evidence.read(journal, history.best.iteration)
    return attempt_row(history, attempt, evaluation, "revert", best)


def _refuse_unless_waiting(files: AgentCheckout) -> None:
    history = files.history
    if not is_agent_driven(files.journal):
        raise ImproveError(
            f"The run {history.run} has a worker of its own. Call `begin` for one that you drive."
        )
    if history.ended and not can_go_on(history):
        raise ImproveError(
            f"The run has ended. {history.ended.reason} "
            "Your edits are untouched; `begin` starts anew."
        )
    if checkout.was_killed(files.repository, history.run):
        raise ImproveError(
            "The last decision was killed midway. `improve resume --discard` settles it."
        )
    if not history.iterations:
        raise ImproveError(
            "This run was cut short before its baseline. Call `begin` for a new one."
        )
    if not files.is_at_best:
        raise ImproveError(
            f"HEAD has moved: it is not at the run's best commit, {history.head[:12]}. "
            "A change is judged before it is committed. "
            "Go there with your edits uncommitted, or call `begin` for a new run."
        )


def _take_change(said: str, tree: Tree, files: AgentCheckout) -> None:
    """Make the checkout's changes the run's next attempt. They stay where they are."""
    journal = files.journal
    repository = files.repository
    history = journal.history
    number = len(history.iterations)
    reply = read_reply(said, is_markdown=False)
    action = one_line(secrets.redact(reply.action), 200) or "Attempt"
    commit, removed = _snapshot(tree, files, action)
    if commit == history.head and history.pending and files.is_of_an_older_release:
        return  # which took the edit out of the files as its decision was cut short
    give_up = reply.give_up if commit == history.head else None
    if commit == history.head and not (reply.bugs or reply.notes or give_up):
        raise ImproveError(
            "Nothing has changed since the last decision. Edit the files first, or call `finish`."
        )

    earlier = history.pending
    is_asked_again = earlier and not repository.changes(earlier.commit, commit)
    if earlier and not is_asked_again:
        replaced = repository.pin(history.unfinished_refs, earlier.commit)
        journal.append(Saved(number, replaced, "another replaced it"))
    if not is_asked_again:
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
        worker_notes=reply.notes,
        mends=mends,
    )
    if give_up:
        attempt = given_up(attempt, give_up)
    record_attempt(attempt, journal, repository)
    if attempt.gave_up:
        retire(journal, attempt)


def _aim_of(journal: Journal, number: int) -> tuple[str | None, int | None]:
    with suppress(ValueError):  # an older release stored none
        target, mends = json.loads(journal.attachment(number, _AIM))
        return target, mends
    return None, None


def _snapshot(tree: Tree, files: AgentCheckout, action: str) -> tuple[str, list[Removed]]:
    """Commit what has changed in the checkout since the last decision, without litter."""
    scan = tree.scan()
    tree.foreign.update(filter(is_generated, scan.new + scan.ignored))
    byproducts = Byproducts.of_run(files.journal.folder)
    litter = LitterFinder(tree, files.history.recipe, files.scope, byproducts, action).find(scan)

    # These may be the user's own work, or a part of the change that would go unmeasured.
    objections = [
        f"{path} {why}"
        for path, why in files.forbidden(scan).items()
        if path not in litter or not is_certain(litter[path])
    ]
    if objections:
        raise ImproveError(
            f"Nothing was judged or touched: {listing(objections, 8)}. "
            "Undo that change if you made it, and call `decide` again. "
            "If you did not, ask the user."
        )

    # Only what the commands surely made is cleared away. The agent still needs its state.
    tree.foreign.update(path for path, it in litter.items() if it.why != "byproduct")
    ours = Scan(
        changed=[path for path in scan.changed if not tree.is_foreign(path)],
        deleted=[path for path in scan.deleted if not tree.is_foreign(path)],
        new=[path for path in scan.new if not tree.is_foreign(path)],
    )
    tree.spare_empty_folders()
    commit = tree.snapshot(ours, f"{for_commit(action)}\n", lambda it: it not in litter)
    return commit, list(dict.fromkeys(litter.values()))
