"""Helps with patterns: finds an output's numbers, writes a pattern, and explains a miss."""

import re
from dataclasses import dataclass

import regex

from improve.measure.reading import Reading
from improve.measure.second_opinion import counterpart, presets_for
from improve.recipe.measure import Measure
from improve.recipe.numbers import TOKEN, parse_number
from improve.recipe.presets import preset
from improve.recipe.schema import Recipe
from improve.text import one_line

_NUMBER = r"-?[\d.,]+(?:[eE][-+]?\d+)?"
_WORD = re.compile(r"[^\W\d_]{2,}")
_UNITS = {"ms", "us", "µs", "ns", "kb", "mb", "gb", "kib", "mib", "gib"}
_FILLERS = {"in", "of", "is", "at", "to", "the", "and", "found", "got", "was", "with", "per"}
_LONGEST_LINE = 300


@dataclass(frozen=True)
class PrintedNumber:
    """A number in a line of output, which could be a metric."""

    line: str
    start: int
    end: int
    value: float

    @property
    def name(self) -> str:
        """The word that the number seems to belong to."""
        before = self.line[: self.start]
        after = self.line[self.end :]
        next_token = after.lstrip(" %").partition(" ")[0]
        following = _WORD.findall(next_token)[:1]
        since_last_number = re.split(r"\d", before)[-1]
        preceding = list(reversed(_WORD.findall(since_last_number)))
        is_labelled = before.rstrip().endswith((":", "="))
        nearest = [*preceding, *following] if is_labelled else [*following, *preceding]
        for word in map(str.lower, [*nearest, *_WORD.findall(before)]):
            if word not in _UNITS and word not in _FILLERS:
                return word
        return "value"

    @property
    def pattern(self) -> str:
        """The line up to the number and the word after it, with all that may vary left open."""
        head = _generalised(self.line[: self.start].lstrip())
        return rf"^[ \t]*{head}({_NUMBER}){_pattern_after(self.line[self.end :])}"


def _pattern_after(rest: str) -> str:
    """Write the pattern for what follows a number: its unit or word, or the line's end."""
    if not rest.strip():
        return _generalised(rest) + r"[ \t]*$"
    unit = re.match(r"\s*(?:%|[^\W\d]+)", rest)
    if unit is None:
        return ""
    boundary = r"\b" if unit[0][-1].isalpha() else ""
    return _generalised(unit[0]) + boundary


def _generalised(text: str) -> str:
    """Write a pattern for text like this, whatever its numbers, spacing and plurals."""
    kinds = rf"(?P<number>{TOKEN.pattern})|(?P<space>\s+)|(?P<word>[A-Za-z]{{4,}})|."
    pattern = ""
    for piece in re.finditer(kinds, text):
        if piece["number"]:
            pattern += _NUMBER
        elif piece["space"]:
            pattern += r"[ \t]+"
        elif piece["word"] and not piece[0].endswith("ss"):  # `1 error` and `2 errors`
            pattern += piece[0].removesuffix("s") + "s?"
        else:
            pattern += regex.escape(piece[0])
    return pattern


def candidates(output: str) -> list[PrintedNumber]:
    """List the numbers in an output. Of lines that differ only in numbers, the last counts."""
    shapes: dict[str, str] = {}
    for line in output.split("\n"):
        if len(line) <= _LONGEST_LINE:
            shape = " ".join(TOKEN.sub("0", line).split())
            shapes.pop(shape, None)  # so that it moves to the end
            shapes[shape] = line
    found = []
    for line in shapes.values():
        for token in TOKEN.finditer(line):
            value = parse_number(token[0])
            is_in_a_word = line[: token.start()][-1:].isalpha()
            if value is not None and not is_in_a_word:
                found.append(PrintedNumber(line, token.start(), token.end(), value))
    return found


def quoted(text: str) -> str:
    """Write text as a YAML string in which a backslash is itself."""
    return "'" + text.replace("'", "''") + "'"


def _stems(text: str) -> set[str]:
    """Give the start of each word. It only ranks hints, for which a near miss is welcome."""
    return {word.lower()[:4] for word in _WORD.findall(re.sub(r"\\.", " ", text))}


def on_a_miss(recipe: Recipe, reading: Reading) -> str:
    """Say which lines are likeliest for each metric without a value, and how to read them."""
    measure = recipe.measure
    if not reading.missing:
        return ""
    if measure.preset and set(reading.missing) <= set(preset(measure.preset).metrics):
        missing = ", ".join(reading.missing)
        return f"The command must make {measure.preset} print {missing}. Check its flags."
    found = candidates(reading.output)
    advice = []
    for metric in reading.missing:
        if metric in measure.patterns:
            patterns = [capture.pattern for capture in measure.patterns[metric]]
            advice += _advice_for(metric, _likeliest(found, " ".join([metric, *patterns])))
    if names := presets_for(measure):
        advice.append(f"Or put 'preset: {names[0]}' under measure, in place of the patterns.")
    return "\n".join(advice)


def _likeliest(found: list[PrintedNumber], description: str) -> list[PrintedNumber]:
    """Rank numbers by the words that their lines share with a metric's name and patterns."""
    wanted = _stems(description)

    def rank(number: PrintedNumber) -> tuple[bool, int, int]:
        has_the_name = number.name[:4] in wanted
        return not has_the_name, -len(_stems(number.line) & wanted), number.start

    last_first = list(reversed(found))  # tools end with their summary
    ranked = sorted(last_first, key=rank)
    related = [number for number in ranked if _stems(number.line) & wanted]
    return related or ranked


def _advice_for(metric: str, likely: list[PrintedNumber]) -> list[str]:
    advice = []
    if likely:
        lines = list(dict.fromkeys(one_line(number.line, 160) for number in likely))
        advice.append(f"The likeliest lines for {metric}:")
        advice += [f"    {line}" for line in lines[:3]]
        pattern = quoted(likely[0].pattern)
        advice.append(f"To read the first, set measure.patterns.{metric} to {pattern}")
    if metric != "coverage":
        advice.append(
            f"If the tool leaves {metric} out when it is zero, write {{pattern: ..., default: 0}}."
        )
    return advice


def at_the_baseline(recipe: Recipe, reading: Reading) -> list[str]:
    """List the warnings about a reading that worked this time."""
    goal = recipe.goal
    if reading.metrics.get("pass") and reading.metrics.get("coverage") == 0:
        return [
            *reading.warnings,
            "Tests pass, yet they cover no line. They may run a built or installed copy of the "
            "code, or in a process that the coverage tool does not see.",
        ]
    needs_zero = goal.met(0) and not goal.met(1) and reading.metrics[goal.metric] > 0
    if not needs_zero or _can_read_zero(recipe.measure, goal.metric):
        return reading.warnings
    return [
        *reading.warnings,
        f"The goal needs {goal.metric} to reach zero. If the tool prints no count when there is "
        "nothing to report, that cannot be read: give the pattern 'default: 0', and add a "
        "'require' pattern for a finished run.",
    ]


def _can_read_zero(measure: Measure, metric: str) -> bool:
    captures = measure.patterns.get(metric, [])
    if measure.preset or not captures:
        return True
    if any(capture.default is not None or capture.pick == "count" for capture in captures):
        return True
    return any(counterpart(metric, measure, preset(name)) for name in presets_for(measure))
