"""The record of one `improve work`: which runs it made. All else about them is in their own journals."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from improve import secrets
from improve.decide import Stop
from improve.errors import ImproveError
from improve.files import write_whole
from improve.record.history import History
from improve.record.journal import STATE, Journal, runs, started_in, state_folder
from improve.tasks.schema import Status

VERSION = 1
_FILE = "plan.json"


@dataclass
class Entry:
    task: str
    run: str
    commit: str | None = None  # the task's, noted before the branch moves to it
    note: str = ""
    settled: bool = False  # tasks.json has its status, or the run is given up
    spent_before: float = 0  # under the budget of an earlier `work`


@dataclass(frozen=True)
class Standing:
    id: str
    title: str
    status: Status
    notes: str


@dataclass
class PlanRecord:
    run: str
    file: str
    goal: str
    branch: str
    base: str
    head: str
    time: float
    done_before: int
    options: dict[str, Any] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    tasks: list[Standing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_branch: bool = False
    elapsed: float = 0
    stop: Stop | None = None
    reason: str = "The work has not ended: it is still going, or it was killed."
    signal: int | None = None
    version: int = VERSION

    def place(self, folder: Path) -> Path:
        return folder / STATE / "plans" / self.run

    def save(self, folder: Path) -> None:
        state_folder(folder)
        write_whole(self.place(folder) / _FILE, secrets.redact(json.dumps(asdict(self))))

    def histories(self, folder: Path) -> list[tuple[Entry, History]]:
        """Of the runs that got as far as a baseline."""
        places = [(entry, folder / STATE / "runs" / entry.run) for entry in self.entries]
        found = [
            (entry, Journal.read(place).history) for entry, place in places if Journal.is_at(place)
        ]
        return [(entry, history) for entry, history in found if history.iterations]

    def unsettled(self, folder: Path, task: str | None = None) -> list[tuple[Entry, History]]:
        """The runs that may yet go on: of one task, or of all."""
        entries = [
            entry for entry in self.entries if not entry.settled and task in (None, entry.task)
        ]
        return replace(self, entries=entries).histories(folder)


def records(folder: Path) -> list[PlanRecord]:
    """Oldest first."""
    return sorted(
        map(_read, (folder / STATE / "plans").glob(f"*/{_FILE}")), key=lambda record: record.time
    )


def _read(path: Path) -> PlanRecord:
    try:
        data = json.loads(secrets.restore(path.read_text("utf-8")))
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
    """The work with this id or, for none, the work that made the latest run. A task's run may stand for its work."""
    known = runs(where)
    folder = started_in(known[0]) if known else where
    if run is None or through_tasks:
        chosen = [place for place in known if run in (None, place.name)]
        run = Journal.read(chosen[-1]).history.started.plan if chosen else run
    path = folder / STATE / "plans" / (run or "") / _FILE
    return (folder, _read(path)) if run and "/" not in run and path.is_file() else None
