"""Help with patterns: which numbers an output holds, the pattern for one, and why a recipe's pattern missed."""

import re
from dataclasses import dataclass

import regex

from improve.measure.reading import Reading
from improve.measure.second_opinion import counterpart, presets_for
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
class Candidate:
    line: str
    start: int
    end: int
    value: float

    @property
    def name(self) -> str:
        """The word that the number seems to belong to."""
        before, after = self.line[: self.start], self.line[self.end :]
        following = _WORD.findall(after.lstrip(" %").partition(" ")[0])[:1]
        preceding = _WORD.findall(re.split(r"\d", before)[-1])[::-1]
        labelled = before.rstrip().endswith((":", "="))
        words = [*preceding, *following] if labelled else [*following, *preceding]
        return next(
            (
                w
                for w in map(str.lower, [*words, *_WORD.findall(before)])
                if w not in _UNITS | _FILLERS
            ),
            "value",
        )

    @property
    def pattern(self) -> str:
        """The line up to the number and the word after it, with all that may vary left open."""
        after = re.match(r"\s*(?:%|[^\W\d]+)|\s*$|", self.line[self.end :])
        assert after
        tail = _generalised(after[0]) + (
            r"\b" if after[0][-1:].isalpha() else "" if after[0].strip() else r"[ \t]*$"
        )
        if not after[0] and self.line[self.end :]:
            tail = ""
        return rf"^[ \t]*{_generalised(self.line[: self.start].lstrip())}({_NUMBER}){tail}"


def _generalised(text: str) -> str:
    pieces = []
    for piece in re.finditer(
        rf"(?P<number>{TOKEN.pattern})|(?P<space>\s+)|(?P<word>[A-Za-z]{{4,}})|.", text
    ):
        if piece["word"]:  # `1 error` and `2 errors`
            pieces.append(
                piece[0] if piece[0].endswith("ss") else piece[0].removesuffix("s") + "s?"
            )
        else:
            pieces.append(
                _NUMBER
                if piece["number"]
                else r"[ \t]+"
                if piece["space"]
                else regex.escape(piece[0])
            )
    return "".join(pieces)


def candidates(output: str) -> list[Candidate]:
    """The numbers in an output. Of lines that differ only in their numbers, the last stands for all."""
    shapes: dict[str, str] = {}
    for line in output.split("\n"):
        if len(line) <= _LONGEST_LINE:
            shapes.pop(shape := " ".join(TOKEN.sub("0", line).split()), None)
            shapes[shape] = line
    return [
        Candidate(line, *token.span(), value)
        for line in shapes.values()
        for token in TOKEN.finditer(line)
        if (value := parse_number(token[0])) is not None
        and not line[: token.start()][-1:].isalpha()
    ]


def quoted(text: str) -> str:
    """As a YAML string in which a backslash is itself."""
    return "'" + text.replace("'", "''") + "'"


def _stems(text: str) -> set[str]:
    return {word.lower()[:4] for word in _WORD.findall(re.sub(r"\\.", " ", text))}


def on_a_miss(recipe: Recipe, reading: Reading) -> str:
    """The likeliest lines for each metric that has no value, and the key that would mend it."""
    if (
        recipe.measure.preset
        and reading.missing
        and set(reading.missing) <= set(preset(recipe.measure.preset).metrics)
    ):
        return f"The command must make {recipe.measure.preset} print {', '.join(reading.missing)}. Check its flags."
    advice, found = [], candidates(reading.output)
    for metric in (metric for metric in reading.missing if metric in recipe.measure.patterns):
        wanted = _stems(
            " ".join([metric, *(capture.pattern for capture in recipe.measure.patterns[metric])])
        )
        ranked = found[::-1]  # tools end with their summary
        ranked.sort(
            key=lambda c: (c.name[:4] not in wanted, -len(_stems(c.line) & wanted), c.start)
        )
        if likely := [c for c in ranked if _stems(c.line) & wanted] or ranked:
            lines = list(dict.fromkeys(one_line(candidate.line, 160) for candidate in likely))[:3]
            advice += [f"The likeliest lines for {metric}:", *(f"    {line}" for line in lines)]
            advice.append(
                f"To read the first, set measure.patterns.{metric} to {quoted(likely[0].pattern)}"
            )
        if metric != "coverage":
            advice.append(
                f"If the tool leaves {metric} out when it is zero, write {{pattern: ..., default: 0}}."
            )
    if reading.missing and (names := presets_for(recipe.measure)):
        advice.append(f"Or put 'preset: {names[0]}' under measure, in place of the patterns.")
    return "\n".join(advice)


def at_the_baseline(recipe: Recipe, reading: Reading) -> list[str]:
    """Warnings about a reading that worked this time."""
    goal, measure = recipe.goal, recipe.measure
    needs_zero = goal.met(0) and not goal.met(1) and reading.metrics[goal.metric] > 0
    captures = measure.patterns.get(goal.metric, [])
    readable = (
        measure.preset
        or not captures
        or any(capture.default is not None or capture.pick == "count" for capture in captures)
        or any(counterpart(goal.metric, measure, preset(name)) for name in presets_for(measure))
    )
    if not needs_zero or readable:
        return reading.warnings
    return [
        *reading.warnings,
        f"The goal needs {goal.metric} to reach zero. If the tool prints no count when there is nothing to report, "
        "that cannot be read: give the pattern 'default: 0', and add a 'require' pattern for a finished run.",
    ]
