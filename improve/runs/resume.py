"""Continuing a run from its journal. Everything that can be refused is refused before writing."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from improve import secrets
from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.judge.choice import judge_of_call
from improve.process import interrupts
from improve.process.shell import SWEEP_TIME, sweep
from improve.project.credentials import declare_credentials
from improve.recipe.differences import PROMPT_KEYS
from improve.recipe.load import revised
from improve.recipe.schema import Recipe
from improve.record.events import Calling, Note, Resumed, Spent
from improve.record.history import History
from improve.record.journal import Journal, Listener
from improve.record.run_folders import find_run, started_in
from improve.runs import edit_messages
from improve.runs.agent_checkout import is_agent_driven
from improve.runs.agent_driven import AgentGone
from improve.runs.locks import Locks
from improve.runs.mode import InPlace, Mode, Separate
from improve.runs.options import Options
from improve.runs.outputs import check_outputs, own_files
from improve.runs.recipe_edit import RecipeEdit, find_edit
from improve.runs.requests import RequestReader
from improve.runs.review import Reviewer
from improve.runs.session import Session
from improve.workers import worker_for
from improve.workers.base import Bill
from improve.workspace import checkout, folders

# An edit of one of these may get a run past a stall, or past a worker with nothing more to try.
_REOPENING_KEYS = (*PROMPT_KEYS, "worker", "stall")


def resume_run(
    run: str | None,
    options: Options,
    cwd: Path,
    listeners: Sequence[Listener] = (),
    review: Reviewer | None = None,
    mode: Mode | None = None,
    requests: RequestReader | None = None,
    confirm: Callable[[str], bool] | None = None,
) -> History:
    """Continue a run, by default the latest, until it ends or pauses.

    `requests` is a plan's. `confirm` puts a question to a person, where one is there to answer.
    """
    folder = find_run(cwd, run)
    repository = Repository(started_in(folder))
    declare_credentials(repository.folder)
    options = options.moved(cwd, repository.folder)
    with interrupts.raising(), Locks() as locks:
        # The supervisor of a runner that was killed holds the lock until it has ended the worker.
        locks.hold_run(folder, patience=SWEEP_TIME)
        journal = Journal.read(folder)
        history = journal.history
        mode = mode or _mode_of(journal)
        options = options.resuming(history.started)
        resumed = _vetted_resume(repository, history, options)
        sweep(history.mark)  # in case the supervisor was killed too

        own = own_files(repository, resumed.log, options.report)
        edit = _edit_of(repository, journal, options)
        if not options.discard and _is_kept_back_by(edit, repository, history, own):
            advice = edit_messages.how_to_go_on(edit, repository, history, options, cwd)
            raise ImproveError(f"{edit_messages.about_a_tracked_recipe(edit)}\n{advice}")

        unrecorded = _advice(edit, repository, history, options, cwd)
        if confirm and (edit.measuring or edit.problem) and not history.is_over:
            _tell(listeners, history, [*edit_messages.about_what_is_left(edit), *unrecorded])
            if not confirm("Go on with the recipe that the run has stored?"):
                raise ImproveError("The run was not resumed.")
            unrecorded = []

        events = mode.before_resume(repository, journal, own, locks, options.discard)
        if options.discard:  # which may have undone the edit
            edit = _edit_of(repository, journal, options)
            unrecorded = _advice(edit, repository, history, options, cwd)

        session = Session(repository, journal, options, mode, locks, listeners, review, requests)
        if _stays_over(edit, history):
            _tell(listeners, history, [*edit_messages.about_a_finished_run(edit), *unrecorded])
            return session.repeat_ending()

        _record_open_bills(journal)  # while the run still has the workers that were called
        resumed = replace(resumed, edits=edit.taken, source=edit.source, recipe_files=edit.files)
        for event in [resumed, *events]:
            journal.append(event)
        for note in edit_messages.about_the_edit(edit, history):
            journal.say(note)
        _tell(listeners, history, unrecorded)
        folders.clean(history.run)
        return session.run()


def _edit_of(repository: Repository, journal: Journal, options: Options) -> RecipeEdit:
    if is_agent_driven(journal):
        return RecipeEdit()  # whoever edits its checkout is its worker
    return find_edit(repository, journal.history, options.limits)


def _is_kept_back_by(
    edit: RecipeEdit, repository: Repository, history: History, own: list[str]
) -> bool:
    """Whether the user's edit of a tracked recipe is all that has changed in an in-place run."""
    if not history.started.in_place or history.is_over or not edit.keys or edit.doubtful:
        return False
    committed = [change.path for change in repository.changes(history.head, repository.head())]
    changed = {*committed, *checkout.modified_files(repository, own)}
    return bool(changed) and changed.issubset(edit.files)


def _stays_over(edit: RecipeEdit, history: History) -> bool:
    """A run that is stuck goes on after some edits, unless the user wants another measuring too."""
    has_a_remedy = any(key in edit.taken for key in _REOPENING_KEYS)
    reopens = _can_reopen(history) and has_a_remedy and not edit.measuring
    return history.is_over and not reopens


def _can_reopen(history: History) -> bool:
    """An in-place run cannot, as it has given the checkout back."""
    is_stuck = history.ended is not None and history.ended.stop in ("stall", "exhausted")
    return is_stuck and not history.started.in_place


def _advice(
    edit: RecipeEdit, repository: Repository, history: History, options: Options, cwd: Path
) -> list[str]:
    """Say how to get what this resume does not give."""
    if edit.problem:
        return [edit_messages.about_the_problem(edit)]
    if edit.measuring or edit.doubtful or (edit.taken and _stays_over(edit, history)):
        return [edit_messages.how_to_go_on(edit, repository, history, options, cwd)]
    if edit.source and not edit.keys and _can_reopen(history):
        path = os.path.relpath(repository.folder / edit.source.path, cwd)
        return [edit_messages.how_to_reopen(path)]
    return []


def _tell(listeners: Sequence[Listener], history: History, notes: list[str]) -> None:
    """Show notes without recording them. They name local paths, and a report may be published."""
    for note in notes:
        for listener in listeners:
            listener.event(Note(secrets.redact(note)), history)


def _mode_of(journal: Journal) -> Mode:
    if is_agent_driven(journal):
        return AgentGone()
    return InPlace() if journal.history.started.in_place else Separate()


def _vetted_resume(repository: Repository, history: History, options: Options) -> Resumed:
    """Check that the run can go on with these options, and give the event that records them."""
    recipe = revised(history.recipe, options.limits).as_data()
    log = os.fspath(options.log or history.log)
    options.vet_placement(history.recipe, history.started.in_place)
    check_outputs(repository.folder, log, options)
    if repository.resolve(history.tip) is None:
        raise ImproveError(
            f"This repository lacks the run's commits. Fetch '{history.refs}/*' first."
        )
    return Resumed({key: recipe[key] for key in options.limits}, log)


def _record_open_bills(journal: Journal) -> None:
    for call in list(journal.history.calling.values()):
        bill = _bill_of(call, journal.history.recipe)
        journal.append(Spent(call.worker, **asdict(bill), role=call.role, attempt=call.attempt))


def _bill_of(call: Calling, recipe: Recipe) -> Bill:
    """Read the cost of a call during which the runner died, from its old workspace."""
    if not call.scratch:
        return Bill()  # it was on another machine
    if call.role == "judge":
        return judge_of_call(call, recipe, os.environ).bill(Path(call.scratch))
    spec = recipe.worker[call.worker_index]
    if spec.use == "auto":
        spec = spec.model_copy(update={"use": call.worker})
    return worker_for(spec, os.environ).bill(Path(call.scratch))
