"""Starting a run, and continuing one. Everything that can be refused is refused before the journal is touched."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from secrets import token_hex

from improve import secrets
from improve.errors import ImproveError, UsageError
from improve.files import try_lock, within
from improve.git.repository import Repository
from improve.judge.choice import judge_for, judges_of
from improve.memory import runs as memory
from improve.memory.store import StoreError
from improve.process import interrupts
from improve.process.shell import SWEEP_TIME, sweep
from improve.prompt import recent_failures
from improve.recipe.load import Loaded, revised
from improve.record import tsv
from improve.record.events import Event, Resumed, Spent, Started
from improve.record.history import History
from improve.record.journal import STATE, Journal, Listener, find_run, started_in
from improve.runs import agent_driven
from improve.runs.loop import Reviewer
from improve.runs.options import Options, PathLike
from improve.runs.outputs import check_outputs, own_files
from improve.runs.reclaim import reclaim
from improve.runs.session import Session
from improve.text import slug
from improve.workers import worker_for
from improve.workers.base import Bill
from improve.workspace import folders, in_place


@dataclass(frozen=True)
class PlanPart:
    """A run's place in a plan."""

    plan: str | None = None
    task: str | None = None
    offer: str | None = None


def start_run(
    what: PathLike | Loaded,
    options: Options,
    cwd: Path,
    listeners: Sequence[Listener] = (),
    review: Reviewer | None = None,
    with_guest: bool = False,
    part: PlanPart | None = None,
) -> History:
    loaded = what if isinstance(what, Loaded) else options.load(what, cwd)
    narrowed = options.narrowed(loaded.recipe)
    options.vet_placement(loaded.recipe, options.in_place)
    secrets.declare(loaded.recipe.env)
    repository = Repository(cwd)
    started, trouble = _with_lessons(
        _opening(repository, loaded, options, narrowed, part), repository, loaded
    )
    if with_guest:
        started = replace(started, recipe=started.recipe | agent_driven.RECIPE_KEYS)
    check_outputs(cwd, started.log, options, loaded.files)
    with interrupts.raising(), ExitStack() as stack:
        locks = [stack.enter_context(_checkout_lock(repository))] if options.in_place else []
        own = own_files(repository, started.log, options.report)
        if options.in_place:
            in_place.refuse_uncommitted(repository, own, with_guest)
        journal = Journal.create(repository.folder, started)
        locks.append(stack.enter_context(_run_lock(journal.folder)))
        session = Session(repository, journal, options, locks, listeners, review, with_guest)
        journal.append(started)
        if with_guest:
            agent_driven.note_untracked(repository, journal, own)
        for note in filter(None, [loaded.note, trouble]):
            journal.say(note)
        if started.jobs > 1 and loaded.recipe.tolerate:
            journal.say("Under `tolerate`, attempts run one at a time.")
        return _learning(repository, session.run())


def resume_run(
    run: str | None,
    options: Options,
    cwd: Path,
    listeners: Sequence[Listener] = (),
    review: Reviewer | None = None,
    action: str | None = None,
) -> History:
    """With an `action`, a guest asks for a decision on what it has changed in the checkout."""
    folder = find_run(cwd, run)
    repository = Repository(started_in(folder))
    options = options.moved(cwd, repository.folder)
    with interrupts.raising(), ExitStack() as stack:
        # A killed runner's supervisor holds the lock until it has ended the worker.
        locks = [stack.enter_context(_run_lock(folder, patience=SWEEP_TIME))]
        journal = Journal.read(folder)
        history = journal.history
        limits = revised(history.recipe, options.limits).as_data()
        log = os.fspath(options.log or history.log)
        cluster = history.started.cluster if options.cluster is None else options.cluster
        replace(options, cluster=cluster).vet_placement(history.recipe, history.started.in_place)
        check_outputs(repository.folder, log, options)
        if repository.resolve(history.tip) is None:
            raise ImproveError(
                f"This repository lacks the run's commits. Fetch 'refs/improve/{history.run}/*' first."
            )
        sweep(history.mark)  # in case the supervisor was killed too
        notes = _reclaim(
            repository,
            journal,
            options,
            log,
            action,
            lambda lock: locks.append(stack.enter_context(lock)),
        )
        session = Session(
            repository, journal, options, locks, listeners, review, with_guest=action is not None
        )
        if history.is_over:
            return session.repeat_ending()
        journal.append(Resumed({key: limits[key] for key in options.limits}, log))
        for event in notes:
            journal.append(event)
        _recover_cost(journal)
        folders.clean(history.run)
        return _learning(repository, session.run())


def _opening(
    repository: Repository,
    loaded: Loaded,
    options: Options,
    narrowed: list[str],
    part: PlanPart | None,
) -> Started:
    return Started(
        run=new_id(loaded.recipe.name, repository),
        recipe=loaded.recipe.as_data(),
        base=options.base or repository.head(),
        base_branch=repository.branch(),
        log=os.fspath(options.log or tsv.DEFAULT_NAME),
        narrowed=narrowed,
        recipe_files=[path for file in loaded.files if (path := within(file, repository.root))],
        in_place=options.in_place,
        time=time.time(),
        recalled=recent_failures.failures(
            repository.folder, loaded.recipe, _stem(loaded.recipe.name)
        ),
        jobs=options.jobs or 1,
        cluster=options.cluster or None,
        **asdict(part or PlanPart()),
    )


def _with_lessons(
    started: Started, repository: Repository, loaded: Loaded
) -> tuple[Started, str | None]:
    """With it comes the reason that there are none, if the store cannot be read."""
    try:
        lessons, keys = memory.relevant(repository.folder, loaded.recipe)
    except StoreError as error:
        return started, f"This run goes without lessons. {error}"
    return replace(started, lessons=lessons, lesson_keys=keys), None


def _learning(repository: Repository, history: History) -> History:
    with suppress(StoreError, OSError):  # `improve learn` finds the same in the journal
        memory.learn_from_run(repository.folder, history)
    return history


def _reclaim(
    repository: Repository,
    journal: Journal,
    options: Options,
    log: str,
    action: str | None,
    hold: Callable[[AbstractContextManager[int]], None],
) -> list[Event]:
    """Make the checkout ready for an in-place run to go on. Returns what to record."""
    history, own = journal.history, own_files(repository, log, options.report)
    if options.discard and not history.started.in_place:
        raise UsageError(
            "--discard is for runs that were started with --in-place. This one has its own workspace."
        )
    if action is None and (history.is_over or not history.started.in_place):
        return []
    if action is None and agent_driven.can_just_end(repository, journal):
        return [agent_driven.FINISHED]
    hold(_checkout_lock(repository))
    if action is not None:
        agent_driven.take_change(action, repository, journal, own)
    return reclaim(repository, history, own, options.discard)


def _recover_cost(journal: Journal) -> None:
    """An agent that was stopped because the runner died has left its bill in the old workspace."""
    for call in list(journal.history.calling.values()):
        recipe = journal.history.recipe
        specs, create = (
            (judges_of(recipe), judge_for) if call.role == "judge" else (recipe.worker, worker_for)
        )
        spec = specs[call.rung]
        worker = create(
            spec.model_copy(update={"use": call.worker}) if spec.use == "auto" else spec, os.environ
        )
        bill = worker.bill(Path(call.scratch)) if call.scratch else Bill()
        journal.append(Spent(call.worker, **asdict(bill), role=call.role, attempt=call.attempt))


def _stem(name: str) -> str:
    return slug(name) or "run"


def new_id(name: str, repository: Repository) -> str:
    while True:
        run = f"{_stem(name)}-{time.strftime('%Y%m%d', time.gmtime())}-{token_hex(2)}"
        taken = repository.git("for-each-ref", f"refs/improve/{run}", f"refs/heads/improve/{run}")
        if not taken and not (repository.folder / STATE / "runs" / run).exists():
            return run


@contextmanager
def lock(path: Path, patience: float, refusal: str) -> Iterator[int]:
    if (descriptor := try_lock(path, patience)) is None:
        raise ImproveError(refusal)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _run_lock(folder: Path, patience: float = 0) -> AbstractContextManager[int]:
    return lock(
        folder,
        patience,
        f"The run {folder.name} is still going. Wait for it, or interrupt it first.",
    )


def _checkout_lock(repository: Repository) -> AbstractContextManager[int]:
    refusal = (
        "Another --in-place run is going in this checkout. Wait for it, or leave out --in-place."
    )
    return lock(repository.git_dir, 0, refusal)
