"""The record of one `improve work`: which runs it made. Their journals hold the rest."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from improve import secrets
from improve.decide import Stop
from improve.errors import ImproveError
from improve.files import write_whole
from improve.record.history import History
from improve.record.journal import Journal
from improve.record.run_folders import STATE, runs, started_in, state_folder, where_to_look
from improve.tasks.schema import Status
from improve.text import decode

VERSION = 1
_FILE = "plan.json"


@dataclass
class TaskRun:
    """One run that was started for a task, and how far its result has been applied."""

    task: str
    run: str
    commit: str | None = None  # the task's, noted before the branch moves to it
    note: str = ""
    settled: bool = False  # tasks.json has its status, or the run is given up
    spent_before: float = 0  # under the budget of an earlier `work`


@dataclass(frozen=True)
class TaskState:
    """A task as tasks.json last had it, for the report."""

    id: str
    title: str
    status: Status
    notes: str


@dataclass
class PlanRecord:
    """What is stored of one `improve work`, as .improve/plans/RUN/plan.json."""

    run: str
    file: str
    goal: str
    branch: str
    base: str
    head: str
    time: float
    done_before: int
    options: dict[str, Any] = field(default_factory=dict)
    entries: list[TaskRun] = field(default_factory=list)
    tasks: list[TaskState] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_branch: bool = False
    elapsed: float = 0
    stop: Stop | None = None
    reason: str = "The work has not ended: it is still going, or it was killed."
    signal: int | None = None
    version: int = VERSION
    steering: list[str] = field(default_factory=list)  # for every task, the oldest first

    def place(self, folder: Path) -> Path:
        return folder / STATE / "plans" / self.run

    def save(self, folder: Path) -> None:
        state_folder(folder)
        write_whole(self.place(folder) / _FILE, secrets.redact(json.dumps(asdict(self))))

    def saved_at(self, folder: Path) -> float:
        return (self.place(folder) / _FILE).stat().st_mtime

    def histories(self, folder: Path) -> list[tuple[TaskRun, History]]:
        """Read the runs that got as far as a baseline."""
        return _histories(self.entries, folder)

    def journals(self, folder: Path) -> list[Journal]:
        places = [folder / STATE / "runs" / entry.run for entry in self.entries]
        return [Journal.read(place) for place in places if Journal.is_at(place)]

    def unsettled(self, folder: Path, task: str | None = None) -> list[tuple[TaskRun, History]]:
        """Read the runs that may yet go on: those of one task, or of all."""
        entries = [entry for entry in self.entries if not entry.settled]
        if task is not None:
            entries = [entry for entry in entries if entry.task == task]
        return _histories(entries, folder)


def _histories(entries: list[TaskRun], folder: Path) -> list[tuple[TaskRun, History]]:
    found = []
    for entry in entries:
        place = folder / STATE / "runs" / entry.run
        if Journal.is_at(place):
            history = Journal.read(place).history
            if history.iterations:
                found.append((entry, history))
    return found


def records(folder: Path) -> list[PlanRecord]:
    """Read every record in a folder, oldest first."""
    paths = (folder / STATE / "plans").glob(f"*/{_FILE}")
    return sorted(map(_read, paths), key=lambda record: record.time)


def named(folder: Path, run: str) -> PlanRecord | None:
    path = folder / STATE / "plans" / run / _FILE
    return _read(path) if path.is_file() else None


def leading_up_to(last: PlanRecord, folder: Path) -> list[PlanRecord]:
    """List a record, after each earlier one on its branch from which the next went on."""
    chain = [last]
    for earlier in reversed(records(folder)):
        is_before = earlier.time < chain[0].time and earlier.head == chain[0].base
        if is_before and earlier.branch == last.branch and earlier.has_branch:
            chain.insert(0, earlier)
    return chain


def _read(path: Path) -> PlanRecord:
    try:
        data = json.loads(secrets.restore(decode(path.read_bytes(), strict=True)))
        if data["version"] > VERSION:
            raise ImproveError(f"{path} was written by a newer improve. Upgrade to read it.")
        return TypeAdapter(PlanRecord).validate_python(data)
    except (ValueError, KeyError, TypeError):
        raise ImproveError(
            f"{path} is damaged. Delete its folder: tasks.json and the branch hold the work."
        ) from None


def find(
    where: Path, run: str | None, through_tasks: bool = False
) -> tuple[Path, PlanRecord] | None:
    """Find a record, and the folder in which its work was started.

    `run` is its id or, with `through_tasks`, that of one of its runs. None means the latest run.
    """
    where = where_to_look(where, run)
    known = runs(where)
    folder = started_in(known[0]) if known else where
    name = run
    if run is None or through_tasks:
        matching = [place for place in known if run is None or place.name == run]
        if matching:
            name = Journal.read(matching[-1]).history.started.plan
    if not name or "/" in name:
        return None
    record = named(folder, name)
    return (folder, record) if record else None
