"""What an attempt should aim at: the largest gap that has not yet defeated a worker."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from improve.checks.scope import Scope
from improve.measure.reading import Reading
from improve.project.tests import is_test_file
from improve.record.events import Iteration
from improve.text import count, listing

_MOST_FINDINGS = 30
_MOST_SOURCE = 3_000
_PLACE = re.compile(r"(?:\./)?(?P<path>[^\s:()]+\.\w+)[:(]\d+")
_RULE = re.compile(
    r"[:)] (?:error )?(?P<rule>[A-Z]{1,5}\d{3,4})\b"  # Ruff, flake8, pylint, tsc
    r"|^\S+ (?P<biome>(?:lint|assist)/\w+/\w+)"
    r"|  \[(?P<mypy>[a-z-]+)\]$"
)
_ESLINT = re.compile(r"\s+\d+:\d+\s+(?:error|warning)\s.*\s\s(?P<rule>[\w@/-]+)$")
_CARGO = re.compile(
    r"(?:warning|error)(?:\[\w+\])?: (?P<message>.+)\n\s+--> (?P<place>(?P<path>[^\s:]+):\d+)"
)


@dataclass(frozen=True)
class Aim:
    target: str
    brief: str
    detail: str  # from the project or a tool, to be quoted


def choose(
    metric: str,
    best: Reading,
    attempts: Sequence[Iteration],
    scope: Scope,
    files: Sequence[str],
    read: Callable[[str], str],
    rank: int = 0,
) -> Aim | None:
    """Paths are from the run's folder. `rank` passes over so many targets, which attempts beside this one have."""
    reverts = [it for it in attempts if it.verdict == "revert" and it.outcome != "failed"]
    misses = Counter(
        it.target for it in reverts if not (it.overtaken and it.outcome == "unchanged")
    )
    if metric == "coverage":
        gaps = {path: lines for path, lines in (best.uncovered or {}).items() if lines}
        if len(gaps) <= rank:
            return None
        path = sorted(gaps, key=lambda path: (misses[f"file {path}"], -len(gaps[path]), path))[rank]
        neighbour = _neighbour(path, [file for file in files if scope.allows(scope.prefix + file)])
        brief = f"Aim at {path}, which has {count(len(gaps[path]), 'uncovered line')}: {spans(gaps[path])}."
        brief += (
            f" Its nearest test file, to follow or extend, is {neighbour}." if neighbour else ""
        )
        return Aim(f"file {path}", brief, _source(read(path), gaps[path]))
    groups: dict[str, list[str]] = {}
    for path, group, line in findings(best.output) if metric not in ("pass", "fail") else ():
        if scope.allows(scope.prefix + path):
            groups.setdefault(group, []).append(line[:300])
    if len(groups) <= rank:
        return None
    group = sorted(
        groups, key=lambda group: (misses[f"findings {group}"], -len(groups[group]), group)
    )[rank]
    brief = f"Aim at this group of {count(len(groups[group]), 'finding')}: {group}."
    return Aim(f"findings {group}", brief, "\n".join(groups[group][:_MOST_FINDINGS]))


def findings(output: str) -> Iterator[tuple[str, str, str]]:
    """Each one's file, its rule (or else its file again), and its line."""
    for found in _CARGO.finditer(output):
        yield (
            found["path"],
            re.sub(r"`[^`]*`", "`_`", found["message"])[:80],
            f"{found['place']}: {found['message']}",
        )
    heading = ""
    for line in (line[:1000] for line in output.split("\n")):
        if place := _PLACE.match(line):
            rule = _RULE.search(line)
            if ": note: " not in line:
                yield (
                    place["path"],
                    next(filter(None, rule.groups())) if rule else place["path"],
                    line.rstrip(" ━"),
                )
        elif stylish := _ESLINT.match(line):
            yield heading, stylish["rule"], f"{heading}:{line.strip()}"
        elif line[:1].strip():
            heading = line


def _neighbour(source: str, files: Sequence[str]) -> str | None:
    path = PurePosixPath(source)
    stem = (path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem).strip("_")

    def distance(test: str) -> tuple[bool, int, int, str]:
        other = PurePosixPath(test)
        return (
            stem not in other.name,
            -len({*path.parent.parts} & {*other.parent.parts}),
            len(test),
            test,
        )

    return min(filter(is_test_file, files), key=distance, default=None)


def spans(lines: list[int], most: int = 40) -> str:
    runs = [
        [line for _, line in run]
        for _, run in itertools.groupby(enumerate(sorted(lines)), lambda p: p[1] - p[0])
    ]
    return listing([f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs], most)


def _source(text: str, uncovered: list[int]) -> str:
    """The first uncovered lines, marked with !, each after the line before it."""
    rows, missed, shown, size = text.split("\n"), set(uncovered), [], 0
    for number in sorted(missed | {line - 1 for line in missed}):
        if 0 < number <= len(rows) and size < _MOST_SOURCE:
            shown.append(
                f"{number:>4}{'!' if number in missed else ' '} {rows[number - 1].rstrip()[:200]}"
            )
            size += len(shown[-1])
    return "\n".join(shown)
