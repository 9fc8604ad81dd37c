"""What evaluating a commit yields."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache

from pydantic import TypeAdapter

from improve.decide import Decision, Verdict
from improve.errors import ImproveError
from improve.measure.reading import Reading
from improve.record.events import Judgment, Suspect
from improve.record.journal import Journal

_FILE = "evidence.json"


@dataclass(frozen=True)
class Evidence:
    """All that was measured of one commit. For best, this is what an attempt is compared with."""

    commit: str
    reading: Reading = field(default_factory=Reading)
    tests: dict[str, Reading] = field(default_factory=dict)  # of the `tests` guards, by command
    holdout: Reading | None = None
    mutants: tuple[int, int] | None = None  # caught, and planted
    notes: list[str] = field(default_factory=list)

    def save(self, journal: Journal, iteration: int) -> None:
        journal.attach(iteration, _FILE, json.dumps(asdict(self)))

    @classmethod
    def read(cls, journal: Journal, iteration: int) -> "Evidence":
        try:
            return _adapter().validate_python(json.loads(journal.attachment(iteration, _FILE)))
        except ValueError:
            path = journal.folder / str(iteration) / _FILE
            raise ImproveError(
                f"{path} is missing or damaged. Restore it, or start a new run."
            ) from None


@dataclass(frozen=True)
class Evaluation:
    decision: Decision
    evidence: Evidence
    output: str = ""  # of the step that settled it; the next prompt quotes this
    against: Reading | None = None  # best as it was measured beside the attempt, for a noisy metric
    failed_a_guard: bool = False
    salvaged: bool = False  # the evidence is of a part of the change
    suspects: list[Suspect] = field(default_factory=list)
    overruled: Verdict | None = None  # the suggested verdict, where a person chose another
    judgment: Judgment | None = None
    seconds: float = 0


class Refusal(Exception):
    """A step after the measurement has turned the attempt down."""

    def __init__(
        self,
        reason: str,
        command: str = "",
        output: str = "",
        note: str | None = None,
        reading: Reading | None = None,
    ) -> None:
        """`note` is for people only, and never reaches a prompt."""
        super().__init__(reason)
        self.reason, self.command, self.output, self.note = reason, command, output, note
        self.reading = reading or Reading()  # of a `tests` guard


@cache
def _adapter() -> TypeAdapter[Evidence]:
    return TypeAdapter(Evidence)
