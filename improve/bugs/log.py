"""Reads the log that planted code and the test runner's hooks write, one event to a line.

reached N        bug N's line ran, with no bug turned on
inert N          so did this one's, but it had no value to make wrong
loaded N         the file was loaded whose first bug is N
outside N FILE   bug N was reached where it cannot be turned on for one test, as at an import
caught N TEST    with bug N on, an assertion of this test failed; likewise `crashed`, `missed`
hung N           bug N ended the process, so other bugs may not have been tried

Python's forks also write `begins`, `passes` and `ends`, for the process that made them.
"""

from dataclasses import dataclass, field
from pathlib import Path

from improve.bugs.credit import Fate
from improve.text import decode


@dataclass
class BugLog:
    """The events so far. Each is stored by its word and its bug's number, with the rest of it."""

    events: dict[tuple[str, int], list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "BugLog":
        log = cls()
        for line in decode(path.read_bytes()).split("\n"):
            word, number, rest = f"{line}  ".split(" ", 2)
            if number.isdecimal():
                log.events.setdefault((word, int(number)), []).append(rest.strip())
        return log

    def of(self, word: str, number: int) -> list[str]:
        return self.events.get((word, number), [])

    @property
    def hangs(self) -> int:
        return sum(word == "hung" for word, _ in self.events)

    def fate_of(self, number: int) -> Fate | None:
        """Give None for a bug that can only be judged by a test run of its own."""
        if self.of("caught", number):
            return "caught"
        if self.of("crashed", number) or self.of("hung", number):
            return "crashed"
        if self.of("missed", number) and not self.of("outside", number):
            return "missed"
        if self.of("reached", number):
            return None
        return "unknown" if self.of("inert", number) else "not_run"
