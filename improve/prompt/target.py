"""What an attempt should aim at: the largest gap that has not yet defeated a worker."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from improve.checks.scope import Scope
from improve.measure.findings import printed_findings
from improve.measure.reading import Reading
from improve.project.tests import is_test_file
from improve.record.events import Iteration
from improve.text import count, line_ranges

_MOST_FINDINGS = 30
_MOST_SOURCE = 3_000  # characters


@dataclass(frozen=True)
class Target:
    """A file's uncovered lines, or one rule's findings."""

    name: str  # stored with the attempt, so that its misses can be counted
    instruction: str
    detail: str  # from the project or a tool, to be quoted


def choose_target(
    metric: str,
    best: Reading,
    attempts: Sequence[Iteration],
    scope: Scope,
    files: Sequence[str],
    read: Callable[[str], str],
    rank: int = 0,
) -> Target | None:
    """Choose a target, passing over the first `rank`, which attempts beside this one have.

    `files`, and the paths given to `read`, are from the run's folder.
    """
    misses = Counter(attempt.target for attempt in attempts if _missed(attempt))
    if metric in ("pass", "fail"):
        return None
    if metric != "coverage":
        return _findings_target(best.output, misses, scope, rank)

    gaps = {path: lines for path, lines in (best.uncovered or {}).items() if lines}
    path = _ranked("file", {path: len(lines) for path, lines in gaps.items()}, misses, rank)
    if path is None:
        return None
    lines = gaps[path]
    amount = count(len(lines), "uncovered line")
    instruction = f"Aim at {path}, which has {amount}: {line_ranges(lines, 40)}."
    tests = [file for file in files if is_test_file(file) and scope.allows(scope.prefix + file)]
    if nearest := _nearest(path, tests):
        instruction += f" Its nearest test file, to follow or extend, is {nearest}."
    return Target(f"file {path}", instruction, _marked_source(read(path), lines))


def _findings_target(
    output: str, misses: Counter[str | None], scope: Scope, rank: int
) -> Target | None:
    by_rule: dict[str, list[str]] = {}
    for finding in printed_findings(output):
        if scope.allows(scope.prefix + finding.path):
            by_rule.setdefault(finding.rule, []).append(finding.text[:300])
    rule = _ranked("findings", {rule: len(it) for rule, it in by_rule.items()}, misses, rank)
    if rule is None:
        return None
    findings = by_rule[rule]
    instruction = f"Aim at this group of {count(len(findings), 'finding')}: {rule}."
    return Target(f"findings {rule}", instruction, "\n".join(findings[:_MOST_FINDINGS]))


def _missed(attempt: Iteration) -> bool:
    """Whether the attempt's failure says that its target is hard."""
    lost_to_another = attempt.overtaken and attempt.outcome == "unchanged"
    return attempt.verdict == "revert" and attempt.outcome != "failed" and not lost_to_another


def _ranked(kind: str, sizes: dict[str, int], misses: Counter[str | None], rank: int) -> str | None:
    """Order gaps by fewest misses and then by size, and give that at `rank`."""
    names = sorted(sizes, key=lambda name: (misses[f"{kind} {name}"], -sizes[name], name))
    return names[rank] if rank < len(names) else None


def _nearest(source: str, tests: Sequence[str]) -> str | None:
    path = PurePosixPath(source)
    stem = path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem

    def distance(test: str) -> tuple[bool, bool, int, int, str]:
        other = PurePosixPath(test)
        may_be_a_fixture = not is_test_file(other.name)  # only its folder makes it a test
        is_of_other_code = stem.strip("_") not in other.name
        shared_folders = set(path.parent.parts) & set(other.parent.parts)
        return is_of_other_code, may_be_a_fixture, -len(shared_folders), len(test), test

    return min(tests, key=distance, default=None)


def _marked_source(text: str, uncovered: list[int]) -> str:
    """Show the first uncovered lines, marked with !, each after the line before it."""
    rows = text.split("\n")
    missed = set(uncovered)
    shown = []
    size = 0
    for number in sorted(missed | {line - 1 for line in missed}):
        if 0 < number <= len(rows) and size < _MOST_SOURCE:
            mark = "!" if number in missed else " "
            shown.append(f"{number:>4}{mark} {rows[number - 1].rstrip()[:200]}")
            size += len(shown[-1])
    return "\n".join(shown)
