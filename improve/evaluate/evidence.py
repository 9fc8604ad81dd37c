"""What evaluating a commit yields."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cache

from pydantic import TypeAdapter

from improve.decide import Decision, Verdict
from improve.errors import ImproveError
from improve.measure.paired_change import PairedChange
from improve.measure.reading import PlantedBug, Reading
from improve.record.events import Judgment, Suspect
from improve.record.journal import Journal

_FILE = "evidence.json"


@dataclass(frozen=True)
class Evidence:
    """All that was measured of one commit. An attempt is compared with the evidence of best."""

    commit: str
    reading: Reading = field(default_factory=Reading)
    tests: dict[str, Reading] = field(default_factory=dict)  # of the `tests` guards, by command
    holdout: Reading | None = None
    mutants: tuple[int, int] | None = None  # caught, and planted
    missed_bugs: list[PlantedBug] = field(default_factory=list)  # from the repository's root
    notes: list[str] = field(default_factory=list)  # for people; no prompt shows them
    # For each `run` guard, the exit codes that its pipes hid at the baseline.
    pipe_codes: dict[str, dict[str, int]] = field(default_factory=dict)
    passing_checks: list[str] = field(default_factory=list)  # of a task, before any change
    # New tests that pass but are unstable or catch no bug, each with a sentence that says so.
    to_leave_out: dict[str, str] = field(default_factory=dict)
    findings: dict[str, Reading] = field(default_factory=dict)  # of those guards, by command
    gates_not_run: list[str] = field(default_factory=list)  # by title; they failed at the baseline
    suite_seconds: float = 0  # at the baseline, what the slowest of its commands took

    @property
    def seconds(self) -> float:
        """About what it takes to measure this commit again."""
        return sum(reading.seconds for reading in [*self.test_readings, *self.findings.values()])

    @property
    def test_readings(self) -> list[Reading]:
        return [self.reading, *self.tests.values()]

    @property
    def failing_tests(self) -> set[str]:
        return {name for reading in self.test_readings for name in reading.failed}

    @property
    def flaky_tests(self) -> list[str]:
        return [name for reading in self.test_readings for name in reading.flaky]

    def save(self, journal: Journal, iteration: int) -> None:
        journal.attach(iteration, _FILE, json.dumps(asdict(self)))

    @classmethod
    def read(cls, journal: Journal, iteration: int) -> "Evidence":
        try:
            return _adapter().validate_python(json.loads(journal.attachment(iteration, _FILE)))
        except ValueError:
            path = journal.folder / str(iteration) / _FILE
            message = f"{path} is missing or damaged. Restore it, or start a new run."
            raise ImproveError(message) from None


@dataclass(frozen=True)
class Evaluation:
    """The decision on an attempt, with all that led to it."""

    decision: Decision
    evidence: Evidence
    output: str = ""  # of the stage that decided; the next prompt quotes it
    against: Reading | None = None  # best, as measured beside the attempt for a noisy metric
    paired: dict[str, PairedChange] = field(default_factory=dict)  # what that showed, by metric
    guard_outputs: dict[str, str] = field(default_factory=dict)  # by command, for the judge
    may_salvage: bool = False  # a part of the change may pass what the whole failed
    files_at_fault: list[str] = field(default_factory=list)  # by a gate; from the repository's root
    salvaged: bool = False  # the evidence is of a part of the change
    suspects: list[Suspect] = field(default_factory=list)
    overruled: Verdict | None = None  # the suggested verdict, where a person chose another
    judgment: Judgment | None = None
    seconds: float = 0
    best: Evidence | None = None  # where a second look has corrected it
    flaky_guards: list[str] = field(default_factory=list)  # commands that failed, and then passed
    in_doubt: bool = False  # it shared the machine, and must be evaluated again alone

    def with_reading(self, reading: Reading) -> "Evaluation":
        return replace(self, evidence=replace(self.evidence, reading=reading))

    def with_notes(self, *notes: str) -> "Evaluation":
        return replace(self, evidence=replace(self.evidence, notes=[*self.evidence.notes, *notes]))


@cache
def _adapter() -> TypeAdapter[Evidence]:
    return TypeAdapter(Evidence)
