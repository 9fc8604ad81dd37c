"""Starting a run. Everything that can be refused is refused before its journal is made."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from secrets import token_hex

from improve import secrets
from improve.checks.scope import aim_matcher
from improve.errors import UsageError
from improve.git.repository import Repository
from improve.memory import runs as memory
from improve.memory.store import StoreError
from improve.process import interrupts
from improve.project.committed import CommittedFolder
from improve.project.credentials import declare_credentials
from improve.prompt.recent_failures import earlier_notes, latest_runs, recent_failures
from improve.recipe.load import Loaded
from improve.recipe.schema import Recipe
from improve.record import tsv
from improve.record.events import Started
from improve.record.history import History
from improve.record.journal import Journal, Listener
from improve.record.run_folders import STATE
from improve.runs.locks import Locks
from improve.runs.mode import InPlace, Mode, Separate
from improve.runs.options import Options, PathLike
from improve.runs.outputs import check_outputs, own_files, recipe_files
from improve.runs.recipe_source import source_of
from improve.runs.requests import RequestReader
from improve.runs.review import Reviewer
from improve.runs.session import Session
from improve.text import listing, slug


@dataclass(frozen=True)
class PlanPart:
    """A run's place in a plan."""

    plan: str
    task: str
    requests: RequestReader  # the plan's
    offer: str | None = None  # a commit whose files are the first attempt


def start_run(
    what: PathLike | Loaded,
    options: Options,
    cwd: Path,
    listeners: Sequence[Listener] = (),
    review: Reviewer | None = None,
    mode: Mode | None = None,
    part: PlanPart | None = None,
) -> History:
    """Run a recipe from its baseline until it ends or pauses. `what` is the recipe or its name."""
    loaded = what if isinstance(what, Loaded) else options.load(what, cwd)
    narrowed = options.narrowed(loaded.recipe)
    options.vet_placement(loaded.recipe, options.in_place)
    secrets.declare(loaded.recipe.env)
    declare_credentials(cwd)
    repository = Repository(cwd)
    mode = mode or (InPlace() if options.in_place else Separate())

    started = _first_event(repository, loaded, options, narrowed, mode)
    _refuse_an_empty_focus(repository, loaded.recipe, started.base)
    if not isinstance(what, Loaded):
        started = replace(started, source=source_of(repository, what, loaded, options))
    if part:
        started = replace(started, plan=part.plan, task=part.task, offer=part.offer)
    notes = list(loaded.notes)
    try:
        lessons, keys = memory.relevant(repository.folder, loaded.recipe)
        started = replace(started, lessons=lessons, lesson_keys=keys)
    except StoreError as error:
        notes.append(f"This run goes without lessons. {error}")
    if started.jobs > 1 and loaded.recipe.tolerate:
        notes.append("Under `tolerate`, attempts run one at a time.")

    check_outputs(cwd, started.log, options, loaded.files)
    own = own_files(repository, started.log, options.report)
    with interrupts.raising(), Locks() as locks:
        mode.before_start(repository, own, locks)
        journal = Journal.create(repository.folder, started)
        locks.hold_run(journal.folder)
        requests = part.requests if part else None
        session = Session(repository, journal, options, mode, locks, listeners, review, requests)
        journal.append(started)
        mode.remember_checkout(repository, journal, own)
        for note in notes:
            journal.say(note)
        return session.run()


def new_id(name: str, repository: Repository) -> str:
    """Make an id such as lint-20260101-3f9a, which no ref and no run here has."""
    today = time.strftime("%Y%m%d", time.gmtime())
    while True:
        run = f"{_stem(name)}-{today}-{token_hex(2)}"
        refs = repository.git("for-each-ref", f"refs/improve/{run}", f"refs/heads/improve/{run}")
        if not refs and not (repository.folder / STATE / "runs" / run).exists():
            return run


def _first_event(
    repository: Repository, loaded: Loaded, options: Options, narrowed: list[str], mode: Mode
) -> Started:
    recipe = loaded.recipe
    earlier = latest_runs(repository.folder, recipe, _stem(recipe.name))
    notes, outdated_notes = earlier_notes(earlier, recipe, narrowed)
    return Started(
        run=new_id(recipe.name, repository),
        recipe=recipe.as_data() | mode.recipe_keys,
        base=options.base or repository.head(),
        base_branch=repository.branch(),
        log=os.fspath(options.log or tsv.DEFAULT_NAME),
        narrowed=narrowed,
        recipe_files=recipe_files(repository, loaded),
        in_place=options.in_place,
        time=time.time(),
        recalled=recent_failures(earlier, recipe, narrowed),
        worker_notes=notes,
        outdated_notes=outdated_notes,
        jobs=options.jobs or 1,
        cluster=options.cluster or None,
        pull_request=options.pull_request,
    )


def _refuse_an_empty_focus(repository: Repository, recipe: Recipe, commit: str) -> None:
    if recipe.focus and not any(
        map(aim_matcher(recipe), CommittedFolder(repository, commit).paths)
    ):
        outside = ", outside `skip`" if recipe.skip else ""
        raise UsageError(
            f"No committed file matches the focus ({listing(recipe.focus)}){outside}. "
            "Give a path or a glob from this folder, such as src/billing/."
        )


def _stem(name: str) -> str:
    return slug(name) or "run"
