"""Continuing a run from its journal. Everything that can be refused is refused before writing."""

import os
from collections.abc import Sequence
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
from improve.record.journal import Journal, Listener, find_run, started_in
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
from improve.workspace import folders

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
) -> History:
    """Continue a run, by default the latest, until it ends or pauses. `requests` is a plan's."""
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
        try:
            events = mode.before_resume(repository, journal, own, locks, options.discard)
        except ImproveError:
            # The edit of a tracked recipe may be the very change that keeps an in-place run back.
            edit = _edit_of(repository, journal, options)
            if history.started.in_place and edit.keys and not edit.doubtful:
                advice = edit_messages.how_to_go_on(edit, repository, history, options, cwd)
                _tell(listeners, history, [advice])
            raise

        edit = _edit_of(repository, journal, options)  # only now, since --discard may undo one
        stays_over = history.is_over and not _reopens(edit, history)
        unrecorded = [edit_messages.about_the_problem(edit)] if edit.problem else []
        if edit.measuring or edit.doubtful or (edit.taken and stays_over):
            unrecorded.append(edit_messages.how_to_go_on(edit, repository, history, options, cwd))

        session = Session(repository, journal, options, mode, locks, listeners, review, requests)
        if stays_over:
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


def _reopens(edit: RecipeEdit, history: History) -> bool:
    """Whether a run that is over goes on. It does not if the user wants another measuring too.

    Nor does an in-place run, which has given the checkout back.
    """
    assert history.ended
    if history.started.in_place or edit.measuring:
        return False
    is_stuck = history.ended.stop in ("stall", "exhausted")
    return is_stuck and any(key in edit.taken for key in _REOPENING_KEYS)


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
