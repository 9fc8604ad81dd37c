"""Chooses which of an output's numbers `init --command` offers, and in what order."""

import re
from dataclasses import dataclass

from improve.measure.advice import PrintedNumber, candidates
from improve.measure.names import words_in

MOST_SHOWN = 30
_TOTAL = re.compile(r"\W*(?:(?:grand )?totals?|all files|overall|sum|summary)\b", re.IGNORECASE)
_TOTAL_AT_THE_END = re.compile(r"[\d\s.,KMGT]+\stotal\s*")  # wc and du
_CELL = re.compile(r"(?:[^\s|│]| (?=[^\s|│]))+")  # cells are parted by bars, or by two spaces


@dataclass(frozen=True)
class _InAColumn(PrintedNumber):
    heading: str

    @property
    def name(self) -> str:
        return self.heading


def offered_numbers(output: str) -> list[PrintedNumber]:
    """List the numbers of a table's total first, then the last of the others."""
    lines = output.split("\n")
    totals = []
    others = []
    for printed in candidates(output):
        if _TOTAL.match(printed.line) or _TOTAL_AT_THE_END.fullmatch(printed.line):
            totals.append(printed)
        else:
            others.append(printed)
    named = [_with_heading(printed, lines) for printed in totals[-MOST_SHOWN:]]
    room = MOST_SHOWN - len(named)
    return named + others[max(0, len(others) - room) :]


def _with_heading(printed: PrintedNumber, lines: list[str]) -> PrintedNumber:
    """Name a number for its column, if a line of headings stands above it."""
    cells = [cell.span() for cell in _CELL.finditer(printed.line)]
    column = sum(end <= printed.start for _, end in cells)
    if column == 0:
        return printed
    above = lines[: lines.index(printed.line)]
    for line in reversed(above):
        headings = [words_in(cell) for cell in _CELL.findall(line)]
        if len(headings) >= len(cells) and all(headings) and not re.search(r"\d", line):
            heading = "_".join(headings[column])
            return _InAColumn(printed.line, printed.start, printed.end, printed.value, heading)
    return printed
