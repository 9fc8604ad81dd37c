"""Wiring: one process's share of a run, from its lock to its report."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from secrets import token_hex

from improve.checks.scope import Scope
from improve.decide import Ending, out_of_time
from improve.errors import ImproveError, UsageError
from improve.evaluate import Evaluator
from improve.files import remove, try_lock, within, write_whole
from improve.ledger import Ledger
from improve.loop import Loop
from improve.options import Options, PathLike
from improve.process import OutOfTime, Shell, interrupts
from improve.process.interrupts import Interrupted
from improve.propose import Proposer
from improve.record import markdown, tsv
from improve.record.events import Ended, Started
from improve.record.history import History
from improve.record.journal import STATE, Journal, Listener
from improve.workers import worker_for
from improve.workspace import homes
from improve.workspace.repository import Repository
from improve.workspace.separate import SeparateWorkspace


def start(reference: PathLike, options: Options, cwd: Path, listeners: Sequence[Listener] = ()) -> History:
    loaded = options.load(reference, cwd)
    narrowed = options.narrowed(loaded.recipe)
    repository = Repository(cwd)
    started = Started(
        run=_new_id(loaded.recipe.name, repository),
        recipe=loaded.recipe.as_data(),
        base=repository.head(),
        base_branch=repository.branch(),
        log=os.fspath(options.log or tsv.DEFAULT_NAME),
        narrowed=narrowed,
        recipe_files=[path for file in loaded.files if (path := within(file, repository.root))],
        time=time.time(),
    )
    _check_outputs(cwd, started.log, options, loaded.files)
    journal = Journal.create(repository.folder, started)
    with interrupts.raising(), _locked(journal.folder) as lock:
        session = Session(repository, journal, options, lock, listeners)
        journal.append(started)
        if loaded.note:
            journal.say(loaded.note)
        return session.run()


def _new_id(name: str, repository: Repository) -> str:
    stem = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:40].strip("-") or "run"
    while True:
        run = f"{stem}-{time.strftime('%Y%m%d', time.gmtime())}-{token_hex(2)}"
        taken = repository.git("for-each-ref", f"refs/improve/{run}", f"refs/heads/improve/{run}")
        if not taken and not (repository.folder / STATE / "runs" / run).exists():
            return run


def _check_outputs(cwd: Path, log: str, options: Options, recipe_files: Sequence[Path] = ()) -> None:
    for flag, path in [
        ("--log", cwd / log),
        *([("--report", cwd / options.report)] if options.report else []),
    ]:
        nearest = next(place for place in (path, *path.parents) if place.exists())
        if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
            raise ImproveError(f"{path} cannot be written. Name another file with {flag}.")
    if options.report and (cwd / options.report).resolve() in {(cwd / log).resolve(), *recipe_files}:
        raise UsageError(f"--report would overwrite {options.report}, which the run needs. Name another file.")
    tsv.check(cwd / log)


@contextmanager
def _locked(folder: Path, patience: float = 0) -> Iterator[int]:
    if (lock := try_lock(folder, patience)) is None:
        raise ImproveError(f"The run {folder.name} is still going. Wait for it, or interrupt it first.")
    try:
        yield lock
    finally:
        os.close(lock)


class Session:
    def __init__(
        self,
        repository: Repository,
        journal: Journal,
        options: Options,
        lock: int,
        listeners: Sequence[Listener],
    ) -> None:
        self.repository, self.journal, self.options, self.lock = repository, journal, options, lock
        self.history = journal.history
        self._log = tsv.Log(repository.folder)
        journal.listeners = [self._log, *listeners]

    def run(self) -> History:
        with ExitStack() as stack:
            signum = None
            try:
                ending = self._loop(stack).run()
            except Interrupted as interrupt:
                ending, signum = (
                    Ending("interrupted", f"The run was interrupted by {interrupt}."),
                    interrupt.signum,
                )
                if not self.history.iterations:
                    raise
            except OutOfTime:
                ending = out_of_time(self.history.recipe.max_time or 0)
                if not self.history.iterations:
                    self._forget()
                    raise ImproveError("max_time ran out before the baseline was measured. Allow more time.") from None
            except ImproveError:
                if not self.history.iterations:
                    self._forget()
                raise
            interrupts.ignore_from_here()
            self._finish(ending, signum)
        return self.history

    def _loop(self, stack: ExitStack) -> Loop:
        journal, repository, started, recipe = (
            self.journal,
            self.repository,
            self.history.started,
            self.history.recipe,
        )
        journal.step("Preparing the workspace")
        repository.set_refs({f"refs/improve/{started.run}/best": self.history.head})
        deadline = recipe.max_time and time.monotonic() + recipe.max_time - journal.elapsed
        home = stack.enter_context(homes.home(started.run, repository.root))
        shell = stack.enter_context(Shell(deadline, inherit=[self.lock]))
        workspace = SeparateWorkspace(repository, recipe, home, shell, self._own_files())
        workspace.open(self.history.head, journal.say)
        scope = Scope(repository.prefix, recipe.scope, started.narrowed, recipe.protect, started.recipe_files)
        if started.narrowed and not any(map(scope.allows, workspace.files)):
            within_recipe = f" and the recipe's scope ({', '.join(recipe.scope)})" if recipe.scope else ""
            journal.say(f"No committed file matches --scope{within_recipe}, so a worker can only add new ones.")
        workers = [worker_for(spec) for spec in recipe.worker]
        if recipe.max_cost and (silent := [worker.name for worker in workers if not worker.reports_cost]):
            journal.say(f"The {silent[0]} worker reports no cost, so max_cost (${recipe.max_cost:.2f}) cannot hold it.")
        proposer = Proposer(workers, workspace, scope, journal)
        evaluator = Evaluator(recipe, workspace, scope, journal.step)
        return Loop(journal, proposer, evaluator, Ledger(journal, workspace))

    def _own_files(self) -> list[str]:
        names = [STATE, tsv.DEFAULT_NAME, self.history.log, self.options.report]
        paths = (within(self.repository.folder / name, self.repository.root) for name in names if name)
        return [path for path in paths if path]

    def _finish(self, ending: Ending, signum: int | None) -> None:
        self.journal.append(Ended(ending.stop, ending.reason, self._publish(), signum))
        if self._log.problem:
            self.journal.say(f"Rows are missing from the log, and `improve log` has them. {self._log.problem}")
        report = markdown.report(self.history)
        write_whole(self.journal.folder / "report.md", report)
        if self.options.report:
            (path := self.repository.folder / self.options.report).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(report, encoding="utf-8")

    def _publish(self) -> str | None:
        """Made at the end, because moving a branch that the user has checked out garbles their status."""
        return self.repository.publish(f"improve/{self.history.run}", self.history.head) if self.history.keeps else None

    def _forget(self) -> None:
        """A run that never had a baseline leaves no trace."""
        self.repository.set_refs({f"refs/improve/{self.history.run}/best": None})
        remove(self.journal.folder)
