"""What an attempt should aim at: the largest gap that has not yet defeated a worker."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePosixPath

from improve.bugs.find import functions_in
from improve.checks.diff import MAX_FILE
from improve.checks.scope import Scope
from improve.measure.findings import PrintedFinding, printed_findings
from improve.measure.reading import A_WRONG_VALUE, PlantedBug, Reading
from improve.project.tests import is_test_file
from improve.prompt.excerpt import around_uncovered
from improve.recipe.measure import CAUGHT
from improve.record.events import Iteration
from improve.text import count, line_ranges, one_line

_MOST_FILES_READ = 8  # of those with the most uncovered lines, to see what those lines are
_MOST_FINDINGS = 30
_MOST_DETAIL = 8_000  # characters of findings
_MOST_NOTES = 3  # of one finding


@dataclass(frozen=True)
class Target:
    """A file's uncovered lines or missed bugs, or one rule's findings."""

    name: str  # stored with the attempt, so that its misses can be counted
    instruction: str
    detail: str  # from the project or a tool, to be quoted
    left_out: str = ""  # what the detail has no room for
    replaces_output: bool = True  # the rest of the measurement's output is about other targets


@dataclass
class Targets:
    """The gaps in best's reading. `files`, and the paths given to `read`, are from its folder."""

    metric: str
    best: Reading
    scope: Scope
    files: Sequence[str]
    read: Callable[[str], str]
    is_aimed_at: Callable[[str], bool] = lambda _: True

    @property
    def are_all_elsewhere(self) -> bool:
        """Whether all the gaps are known, and none is in the source that the run is aimed at."""
        best = self.best
        if self.metric == "coverage":
            paths = [path for path, lines in (best.uncovered or {}).items() if lines]
        elif self.metric == CAUGHT and best.bugs:
            paths = [bug.path for bug in best.bugs.missed]
        else:
            paths = [finding.path for finding in best.findings or []]
        return bool(paths) and not any(map(self.is_aimed_at, paths))

    def ranked(self, attempts: Sequence[Iteration]) -> list[str]:
        """Name the targets, by fewest misses and then by size. What a reviewer declined is last."""
        sizes = {name: len(lines) for name, lines in self._uncovered.items()}
        sizes |= {name: len(bugs) for name, bugs in self._missed_bugs.items()}
        sizes |= {name: len(findings) for name, findings in self._findings.items()}
        mended = {attempt.mends for attempt in attempts}  # those two count as one
        misses = Counter(it.target for it in attempts if _missed(it) and it.iteration not in mended)
        declined = {change.target for change in self.scope.declined}
        largest = sorted(self._uncovered, key=lambda name: -sizes[name])[:_MOST_FILES_READ]
        for name in filter(self._has_only_declarations, largest):
            sizes[name] = 0  # a test can only load it
        return sorted(sizes, key=lambda name: (name in declined, misses[name], -sizes[name], name))

    def _has_only_declarations(self, name: str) -> bool:
        path = name.removeprefix("file ")
        source = self.read(path).encode()
        parts = functions_in(path, source) if len(source) <= MAX_FILE else []
        uncovered = self._uncovered[name]
        has_logic = any(it.bugs and it.lines.intersection(uncovered) for it in parts[1:])
        return bool(parts) and not has_logic

    def named(self, name: str) -> Target:
        if name in self._missed_bugs:
            return self._bugs_target(name)
        return self._file_target(name) if name in self._uncovered else self._findings_target(name)

    @cached_property
    def _uncovered(self) -> dict[str, list[int]]:
        if self.metric != "coverage":
            return {}
        by_path = (self.best.uncovered or {}).items()
        return {f"file {path}": it for path, it in by_path if it and self.is_aimed_at(path)}

    @cached_property
    def _missed_bugs(self) -> dict[str, list[PlantedBug]]:
        by_file: dict[str, list[PlantedBug]] = {}
        for bug in self.best.bugs.missed if self.best.bugs and self.metric == CAUGHT else ():
            if self.is_aimed_at(bug.path):
                by_file.setdefault(f"bugs {bug.path}", []).append(bug)
        return by_file

    @cached_property
    def _findings(self) -> dict[str, list[PrintedFinding]]:
        if self.metric in ("coverage", CAUGHT, "pass", "fail"):
            return {}
        by_rule: dict[str, list[PrintedFinding]] = {}
        for finding in printed_findings(self.best.output):
            if self._may_edit(finding.path) and self.is_aimed_at(finding.path):
                by_rule.setdefault(f"findings {finding.rule}", []).append(finding)
        return by_rule

    def _may_edit(self, path: str) -> bool:
        return self.scope.allows(self.scope.prefix + path)

    def _file_target(self, name: str) -> Target:
        path = name.removeprefix("file ")
        lines = self._uncovered[name]
        amount = count(len(lines), "uncovered line")
        instruction = f"Aim at {path}, which has {amount}: {line_ranges(lines, 40)}."
        excerpt = around_uncovered(path, self.read(path), lines)
        return Target(name, instruction + self._where_to_test(path), excerpt.text, excerpt.left_out)

    def _bugs_target(self, name: str) -> Target:
        bugs = self._missed_bugs[name]
        path = bugs[0].path
        shown = bugs[:_MOST_FINDINGS]
        which = "They" if shown == bugs else f"The first {len(shown)}"
        instruction = (
            f"Aim at {path}, in which no test catches {count(len(bugs), 'planted bug')}. "
            f"{which} are listed by line, and ! marks those lines in the source. {A_WRONG_VALUE}"
        )
        listed = "\n".join(f"line {bug.line}: {bug.change}" for bug in shown)
        excerpt = around_uncovered(path, self.read(path), [bug.line for bug in shown])
        detail = f"{listed}\n\n{excerpt.text}"
        return Target(name, instruction + self._where_to_test(path), detail, excerpt.left_out)

    def _where_to_test(self, path: str) -> str:
        tests = [file for file in self.files if is_test_file(file) and self._may_edit(file)]
        nearest = _nearest(path, tests)
        return f" Its nearest test file, to follow or extend, is {nearest}." if nearest else ""

    def _findings_target(self, name: str) -> Target:
        findings = self._findings[name]
        rule = findings[0].rule
        instruction = f"Aim at this group of {count(len(findings), 'finding')}: {rule}."

        rows_of = cache(lambda path: self.read(path).split("\n"))
        shown: list[str] = []
        for finding in findings[:_MOST_FINDINGS]:
            entry = _in_its_place(finding, rows_of(finding.path), self.best.output)
            if sum(map(len, shown)) + len(entry) > _MOST_DETAIL:
                break
            shown.append(entry)
        more = len(findings) - len(shown)
        left_out = f"Not shown, for lack of room: {more} more of them." if more else ""

        # A benchmark's output may have a few lines that only look like findings.
        in_scope = sum(map(len, self._findings.values()))
        are_counted = rule != findings[0].path or in_scope == self.best.metrics.get(self.metric)
        return Target(name, instruction, "\n".join(shown), left_out, replaces_output=are_counted)


def _in_its_place(finding: PrintedFinding, rows: list[str], output: str) -> str:
    """Give a finding with the tool's notes on it, and the line of source that it is on."""
    lines = [finding.text[:300]]
    place = re.search(rf"{re.escape(finding.path)}[:(](\d{{1,9}})", finding.text)
    if not place:
        return lines[0]
    notes = re.findall(rf"(?m)^{re.escape(place[0])}(?::\d+)?: (note: .*)", output)
    lines += [f"    {one_line(note, 200)}" for note in notes[:_MOST_NOTES]]
    number = int(place[1])
    if 0 < number <= len(rows) and (source := rows[number - 1].strip()):
        lines.append(f"    {number} | {source[:200]}")
    return "\n".join(lines)


def _missed(attempt: Iteration) -> bool:
    """Whether the attempt's failure says that its target is hard."""
    lost_to_another = attempt.overtaken and attempt.outcome == "unchanged"
    return attempt.verdict == "revert" and attempt.outcome != "failed" and not lost_to_another


def _nearest(source: str, tests: Sequence[str]) -> str | None:
    path = PurePosixPath(source)
    stem = path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem

    def distance(test: str) -> tuple[bool, bool, int, bool, int, str]:
        other = PurePosixPath(test)
        may_be_a_fixture = not is_test_file(other.name)  # only its folder makes it a test
        is_of_other_code = stem.strip("_") not in other.name
        is_of_other_package = path.parent.name not in other.name
        shared = len(set(path.parent.parts) & set(other.parent.parts))
        return is_of_other_code, may_be_a_fixture, -shared, is_of_other_package, len(test), test

    return min(tests, key=distance, default=None)
