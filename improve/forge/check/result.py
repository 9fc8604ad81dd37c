"""What a check has found, and whether the branch passes. Pure."""

from dataclasses import dataclass, field
from typing import Any

from improve.measure.reading import PlantedBug
from improve.recipe.report_formats import ReportedFinding
from improve.recipe.report_formats.coverage import Covered
from improve.text import count, listing, quantity

JSON_VERSION = 1


@dataclass(frozen=True)
class ChangedLines:
    """The changed lines that the coverage tool counts."""

    covered: int = 0
    uncovered: dict[str, list[int]] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return self.covered + sum(map(len, self.uncovered.values()))

    @property
    def percentage(self) -> float:
        return Covered(self.covered, self.total).percentage if self.total else 100


@dataclass
class CheckResult:
    """Each step of a check adds to this. Paths are from the repository's root."""

    base_name: str  # as a user would type it
    base: str  # the merge base
    head: str
    folder: str  # in which the check was started
    recipe: str  # its name or path
    min_coverage: float | None  # None if the base's was not needed, or could not be measured
    minimum_is_the_bases: bool = False
    why_nothing_ran: str = ""
    changed_lines: ChangedLines = field(default_factory=ChangedLines)
    broken_tests: list[str] = field(default_factory=list)
    new_findings: list[ReportedFinding] = field(default_factory=list)
    linters: list[str] = field(default_factory=list)  # those that gave a reading, by name
    caught_bugs: int = 0
    missed_bugs: list[PlantedBug] = field(default_factory=list)
    misses_a_wrong_value: bool = False  # which the report then explains
    other_failures: list[str] = field(default_factory=list)  # that name no test and no line
    output: str = ""  # of the command behind the first of those
    notes: list[str] = field(default_factory=list)

    def add_failure(self, why: str, output: str) -> None:
        self.other_failures.append(why)
        self.output = self.output or output

    @property
    def is_covered_enough(self) -> bool:
        return self.min_coverage is None or self.changed_lines.percentage >= self.min_coverage

    @property
    def failures(self) -> list[str]:
        failures = list(self.other_failures)
        if tests := self.broken_tests:
            failures.append(f"{count(len(tests), 'broken test')}: {listing(tests, 2)}")
        if findings := self.new_findings:
            places = [f"{finding.place} {finding.rule}" for finding in findings]
            failures.append(f"{count(len(findings), 'new finding')}: {listing(places, 2)}")
        if not self.is_covered_enough:
            failures.append(f"tests run {self.share_covered}, which is below {self.minimum}")
        return failures

    @property
    def share_covered(self) -> str:
        lines = self.changed_lines
        return (
            f"{lines.covered} of {count(lines.total, 'changed line')} "
            f"({quantity('coverage', lines.percentage)})"
        )

    @property
    def minimum(self) -> str:
        whose = "the base's coverage" if self.minimum_is_the_bases else "the minimum"
        return f"{whose} of {quantity('coverage', self.min_coverage or 0)}"

    def as_dict(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        lines = self.changed_lines
        return {
            "version": JSON_VERSION,
            "passed": not self.failures,
            "failures": self.failures,
            "base": self.base,
            "head": self.head,
            "min_coverage": self.min_coverage,
            "changed_lines": {"total": lines.total, **vars(lines)},
            "broken_tests": self.broken_tests,
            "new_findings": [
                {"path": it.path, "line": it.line, "rule": it.rule} for it in self.new_findings
            ],
            "caught_bugs": self.caught_bugs,
            "missed_bugs": [vars(bug) for bug in self.missed_bugs],
            "notes": self.notes,
        }
