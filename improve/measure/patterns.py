"""Searches a command's output for patterns, a window at a time, so that memory stays small."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path

import regex

from improve import secrets
from improve.recipe.measure import Capture
from improve.recipe.numbers import NotANumber, number_at
from improve.text import as_displayed, clip, one_line, printable

PATTERN_TIMEOUT = 5.0
CHUNK = 2_000_000
OVERLAP = 250_000  # the longest match that is found across the edge of a window
KEPT_OUTPUT = 200_000
MOST_TESTS = 200_000
# As languages print them, perhaps with a unit: nan, -inf, +Inf, Infinity, NaNms.
_NOT_FINITE = re.compile(
    r"(?<![\w.])(?P<minus>[-−])?\+?(?:nan|(?P<infinite>inf(?:inity)?|∞))(?=(?:[mµun]?s|x)?(?!\w))",
    re.IGNORECASE,
)


class SlowPattern(Exception):
    """A pattern took longer than the limit."""


@dataclass(frozen=True)
class Window:
    """A stretch of output. Matches that start in `text[start:end]` are its; the rest is context."""

    text: str
    offset: int
    start: int
    end: int

    @cached_property
    def may_hold_nan_or_inf(self) -> bool:
        """A quick test, which spares most output the slow search."""
        lower = self.text.lower()
        return "nan" in lower or "∞" in lower or lower.count("inf") > lower.count("info")


def windows(path: Path) -> Iterator[Window]:
    """Read an output file as overlapping windows."""
    text = ""
    offset = 0
    start = 0
    for piece in _displayed(path):
        if len(text) - start > 2 * OVERLAP:
            latest = len(text) - OVERLAP
            line_start = text.rfind("\n", latest - OVERLAP, latest) + 1
            end = line_start or latest
            yield Window(text, offset, start, end)
            dropped = max(0, end - OVERLAP)
            text = text[dropped:]
            offset += dropped
            start = end - dropped
        text += piece
    yield Window(text, offset, start, len(text) + 1)


def _displayed(path: Path) -> Iterator[str]:
    # Incremental, because a chunk of a very long line may end within a character.
    decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
    with path.open("rb") as file:
        while chunk := file.read(CHUNK) + file.readline(CHUNK):
            yield as_displayed(decoder.decode(chunk))


class PatternSearch:
    """One pattern's progress through the windows."""

    def __init__(self, pattern: str) -> None:
        self.pattern = regex.compile(pattern, regex.MULTILINE)
        self.reached = 0
        self.line: str | None = None  # of the first match

    def matches(self, window: Window) -> Iterator[regex.Match[str]]:
        start = max(window.start, self.reached - window.offset)
        for match in self._search(window.text, start, window.end):
            self.reached = window.offset + match.end()
            yield match

    def _search(self, text: str, start: int, end: int) -> Iterator[regex.Match[str]]:
        """Yield the matches that start in `text[start:end]`."""
        try:
            for match in self.pattern.finditer(text, start, timeout=PATTERN_TIMEOUT):
                if match.start() >= end:
                    return
                yield match
        except (TimeoutError, MemoryError):
            pattern = one_line(self.pattern.pattern, 80)
            raise SlowPattern(
                f"the pattern '{pattern}' searched for over {PATTERN_TIMEOUT:g}s, "
                "which is the limit. Anchor it with ^, and avoid nested repeats such as (a+)+"
            ) from None

    def feed(self, window: Window) -> None:
        if self.line is not None:
            return
        if match := next(self.matches(window), None):
            self.line = _line_at(window.text, match.start())


def _line_at(text: str, position: int) -> str:
    start = max(text.rfind("\n", max(0, position - 2000), position) + 1, position - 2000)
    return one_line(secrets.redact(text[start : position + 2000].partition("\n")[0]), 200)


class Tally(PatternSearch):
    """The value of one capture."""

    def __init__(self, capture: Capture) -> None:
        super().__init__(capture.pattern)
        self.capture = capture
        self.matched = 0
        self.distinct: list[float] = []  # the first few different values
        self.problem: str | None = None
        self._value = Decimal(0)
        self._like = "0"  # a number in the form that the pattern wants
        self._comma_separated = bool(regex.search(r",\(|\),", capture.pattern))

    @property
    def value(self) -> float:
        value = self.matched if self.capture.pick == "count" else self._value
        return float(value * Decimal(repr(self.capture.scale)))

    def feed(self, window: Window) -> None:
        pick = self.capture.pick or "last"
        chosen = None
        latest = None  # of a great many matches, only the last is worth parsing
        is_settled = pick == "count" or (pick == "first" and self.matched > 0)
        start = max(window.start, self.reached - window.offset)
        end = window.end  # between these, a further match would change the value
        for match in self.matches(window):
            self.matched += 1
            if pick == "last":
                start = match.start()
            elif pick == "first" and self.matched == 1:
                end = match.end()
            if pick == "count":
                chosen = match
            elif pick in ("sum", "min", "max") or self.matched <= 50:
                if self._take(match, pick):
                    chosen = match
            elif pick == "last":
                latest = match
        if latest and self._take(latest, pick):
            chosen = latest
        if chosen:
            where = chosen.start(1) if pick != "count" and chosen.start(1) >= 0 else chosen.start()
            self.line = _line_at(window.text, where)
            self._like = "0" if pick == "count" else _first_group(chosen)
        if not is_settled and window.may_hold_nan_or_inf:
            self._refuse_nan_or_inf(window.text, start, end)

    def _refuse_nan_or_inf(self, text: str, start: int, end: int) -> None:
        """Note a problem if the pattern passed over a line only because its number is not finite.

        That is so if it would capture something else with digits in place of each nan and inf.
        """
        words = [word for word in _NOT_FINITE.finditer(text, start, end) if self._matters(word)]
        if not words:
            return
        captured = [match.groups() for match in self._search(text, start, end)]
        for digits in dict.fromkeys(("0", "0.0", self._like)):
            changed, places = _replaced(text, words, digits)
            matches = list(self._search(changed, start, end + len(changed) - len(text)))
            if [match.groups() for match in matches] == captured:
                continue
            matched = {place for match in matches for place in range(*match.span())}
            word = next((places[place] for place in places if place in matched), words[-1])
            self.matched += 1
            self.problem = f"'{word[0]}' is not a finite number"
            self.line = _line_at(text, word.start())
            return

    def _matters(self, word: re.Match[str]) -> bool:
        """A search for the least value often starts at inf, and one for the greatest at -inf."""
        harmless = "max" if word["minus"] else "min"
        return not (word["infinite"] and self.capture.pick == harmless)

    def _take(self, match: regex.Match[str], pick: str) -> bool:
        """Count a match toward the value. True if its line is now the one to show."""
        if pick == "first" and self.matched > 1:
            return False
        try:
            value = self._number(match)
        except NotANumber as error:
            self.problem = secrets.redact(str(error))
            return True
        if float(value) not in self.distinct and len(self.distinct) < 4:
            self.distinct.append(float(value))
        if pick == "last":
            self.problem = None
        elif pick == "sum":
            value += self._value
        elif self.matched > 1:
            is_further = value < self._value if pick == "min" else value > self._value
            if not is_further:
                return False
        self._value = value
        return True

    def _number(self, match: regex.Match[str]) -> Decimal:
        if "add" in self.pattern.groupindex:
            spans = match.spans("add")
        else:  # with alternatives, the group that took part
            groups = [span for span in match.regs[1:] if span[0] >= 0]
            spans = [groups[0] if groups else (match.end(), match.end())]
        numbers = (
            number_at(match.string, *span, comma_separated=self._comma_separated) for span in spans
        )
        return sum((Decimal(repr(number)) for number in numbers), Decimal(0))


def _first_group(match: regex.Match[str]) -> str:
    return next((group for group in match.groups() if group), "0")


def _replaced(
    text: str, words: list[re.Match[str]], digits: str
) -> tuple[str, dict[int, re.Match[str]]]:
    """Put digits in place of each word. Also give the words, by where their digits now start."""
    pieces = []
    places = {}
    position = 0
    length = 0
    for word in words:
        pieces += [text[position : word.start()], digits]
        length += word.start() - position
        places[length] = word
        length += len(digits)
        position = word.end()
    return "".join([*pieces, text[position:]]), places


class Names(PatternSearch):
    """The tests that a pattern names."""

    def __init__(self, pattern: str | None) -> None:
        super().__init__(pattern or "(?!)")
        self.wanted = pattern is not None
        self.found: Counter[str] = Counter()

    def matches(self, window: Window) -> Iterator[regex.Match[str]]:
        if not self.wanted:
            return
        for match in super().matches(window):
            groups = [group for group in match.groups() if group]
            name = groups[0][:300] if groups else ""
            if len(self.found) < MOST_TESTS or name in self.found:
                self.found[name] += 1
            yield match

    def feed(self, window: Window) -> None:
        for _ in self.matches(window):
            pass


@dataclass
class OutputExcerpt:
    """The start and end of the output, less the lines that only name a passing test."""

    passed: Names
    _head: str = ""
    _tail: str = ""

    def feed(self, window: Window) -> None:
        pieces = []
        position = window.start
        for match in self.passed.matches(window):
            line_start = window.text.rfind("\n", 0, match.start()) + 1
            last_matched = max(match.start(), match.end() - 1)
            next_line = window.text.find("\n", last_matched) + 1
            pieces.append(window.text[position:line_start])
            position = max(position, next_line or match.end())
        text = "".join([*pieces, window.text[position : window.end]])
        room = KEPT_OUTPUT - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:][-KEPT_OUTPUT:])[-KEPT_OUTPUT:]

    @property
    def text(self) -> str:
        return clip(secrets.redact(printable(self._head + self._tail)), KEPT_OUTPUT)
