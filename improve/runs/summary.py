"""What a run changed as a whole. It is stored with the ending, for the report to show."""

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from typing import NamedTuple

from improve import secrets
from improve.errors import ImproveError
from improve.evaluate.evidence import Evidence
from improve.files import raise_if_full, within
from improve.git.repository import Repository
from improve.measure.findings import printed_findings
from improve.measure.reading import PlantedBug, Reading
from improve.recipe.differences import SAFE_KEYS
from improve.recipe.load import load
from improve.recipe.presets import bundled_recipes
from improve.record.events import FileChange, Gap, Summary
from improve.record.history import History
from improve.record.journal import Journal
from improve.runs.recipe_source import current_digests
from improve.text import line_ranges, listing, one_line

_LISTS = ("files", "moved", "remaining", "failing", "unchecked", "missed_bugs")
_MOST_ENTRIES = 100
_MOST_BYTES = 32_000  # half of the room that `raise_if_full` asks for
# The keys that flags or a resume replace. `improve verify` is given two, and needs no others.
_REPLACEABLE = dict.fromkeys(("goal", "changed_since", "focus", *SAFE_KEYS))


class _Tally(NamedTuple):
    """A file's uncovered lines, or a rule's findings."""

    amount: int = 0
    where: str = ""


def summarize(repository: Repository, journal: Journal) -> Summary | None:
    """Gather what can be gathered, and never raise: the ending matters more than any of this."""
    try:
        raise_if_full(journal.folder)
    except OSError:
        return None
    summary = Summary(folder=_stored(repository.prefix))
    with suppress(Exception):
        summary = _with_files(summary, repository, journal.history)
    with suppress(Exception):
        summary = _with_portable_recipe(summary, repository, journal.history)
    with suppress(Exception):
        summary = _with_gaps(summary, journal)
    with suppress(Exception):
        summary = _with_unchecked_edits(summary, repository, journal.history)
    with suppress(Exception):
        summary = _with_recipe_digests(summary, repository, journal.history)
    return _fitted(summary)


def _stored(text: str) -> str:
    return one_line(secrets.redact(text), 200)


def _fitted(summary: Summary) -> Summary:
    """Shorten the lists until the whole is small enough."""
    lists = {name: getattr(summary, name) for name in _LISTS}
    most = _MOST_ENTRIES
    while True:
        shown = {name: entries[:most] for name, entries in lists.items()}
        left_out = {name: len(it) - most for name, it in lists.items() if len(it) > most}
        shortened = replace(summary, left_out=left_out, **shown)
        if most == 0 or len(json.dumps(asdict(shortened))) <= _MOST_BYTES:
            return shortened
        most //= 2


def _with_files(summary: Summary, repository: Repository, history: History) -> Summary:
    commits = history.started.base, history.head
    files = []
    for entry in repository.git.fields("diff-tree", "-r", "-z", "--numstat", *commits):
        added, removed, path = entry.split("\t", 2)
        files.append(FileChange(_stored(path), _line_count(added), _line_count(removed)))
    files.sort(key=lambda file: file.added + file.removed, reverse=True)
    return replace(
        summary,
        files=files,
        added=sum(file.added for file in files),
        removed=sum(file.removed for file in files),
    )


def _with_unchecked_edits(summary: Summary, repository: Repository, history: History) -> Summary:
    if not history.recipe.coverage or not history.is_unconfirmed:
        return summary
    from improve.evaluate import untested  # other recipes start sooner without it

    return replace(summary, unchecked=untested.in_run(repository, history, read=None).edits)


def _with_recipe_digests(summary: Summary, repository: Repository, history: History) -> Summary:
    if not history.source or not history.started.in_place:
        return summary
    return replace(summary, recipe_digests=current_digests(repository.folder, history.source))


def _line_count(field: str) -> int:
    return 0 if field == "-" else int(field)  # a binary file has no lines


def _with_portable_recipe(summary: Summary, repository: Repository, history: History) -> Summary:
    """Name a committed file or a bundled recipe that judges a change as the run did."""
    bundled = {path.resolve() for path in bundled_recipes().values()}

    @cache
    def is_committed(path: str | None) -> bool:
        if not path:
            return False
        stored = repository.git("rev-parse", "-q", "--verify", f"{history.head}:{path}", ok=(0, 1))
        return stored == repository.git("hash-object", "--", path)

    references = [history.recipe.name]
    files = history.started.recipe_files
    if files and is_committed(files[0]):
        references.insert(0, os.path.relpath(repository.root / files[0], repository.folder))

    for reference in references:
        with suppress(ImproveError, OSError):
            loaded = load(reference, repository.folder)
            if loaded.recipe.as_data() | _REPLACEABLE != history.recipe.as_data() | _REPLACEABLE:
                continue
            own = [within(file, repository.root) for file in loaded.files if file not in bundled]
            if all(map(is_committed, own)):
                variables = {name: secrets.redact(it) for name, it in loaded.variables.items()}
                return replace(summary, recipe=_stored(reference), variables=variables)
    return summary


def _with_gaps(summary: Summary, journal: Journal) -> Summary:
    history = journal.history
    first = Evidence.read(journal, 0)
    best = Evidence.read(journal, history.best.iteration)
    summary = replace(summary, failing=[_stored(name) for name in sorted(best.failing_tests)])

    if tally := best.reading.bugs:
        missed = [
            PlantedBug(_stored(summary.folder + bug.path), bug.line, _stored(bug.change))
            for bug in tally.missed
        ]
        summary = replace(summary, missed_bugs=missed)

    metric = history.recipe.goal.metric
    if metric == "coverage":
        before = _uncovered(first.reading)
        after = _uncovered(best.reading)
    else:
        before = _findings(first.reading, metric)
        after = _findings(best.reading, metric)
    if after is None:
        return summary

    gaps = []
    for name in sorted({*after, *(before or {})}):
        was = None if before is None else before.get(name, _Tally()).amount
        now = after.get(name, _Tally())
        gaps.append(Gap(_stored(name), was, now.amount, now.where))
    moved = [gap for gap in gaps if gap.before not in (None, gap.after)]
    remaining = [gap for gap in gaps if gap.after]
    return replace(
        summary,
        unit="uncovered line" if metric == "coverage" else "finding",
        moved=sorted(moved, key=lambda gap: abs((gap.before or 0) - gap.after), reverse=True),
        remaining=sorted(remaining, key=lambda gap: gap.after, reverse=True),
    )


def _uncovered(reading: Reading) -> dict[str, _Tally] | None:
    if reading.uncovered is None:
        return None
    by_file = reading.uncovered.items()
    return {path: _Tally(len(lines), line_ranges(lines, 6)) for path, lines in by_file}


def _findings(reading: Reading, metric: str) -> dict[str, _Tally] | None:
    """Count the findings by rule, if they add up to the metric. The output may have been cut."""
    files_by_rule: dict[str, Counter[str]] = {}
    for finding in printed_findings(reading.output):
        files_by_rule.setdefault(finding.rule, Counter())[finding.path] += 1
    if sum(files.total() for files in files_by_rule.values()) != reading.metrics[metric]:
        return None

    tallies = {}
    for rule, files in files_by_rule.items():
        worst_first = [path for path, _ in files.most_common()]
        tallies[rule] = _Tally(files.total(), _stored(listing(worst_first, 2)))
    return tallies
