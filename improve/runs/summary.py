"""What a run changed as a whole. It is stored with the ending, so that the journal alone gives the report."""

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace

from improve import secrets
from improve.errors import ImproveError
from improve.evaluate import Evidence
from improve.files import raise_if_full, within
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.prompt import target
from improve.recipe.load import load
from improve.recipe.presets import bundled_recipes
from improve.record.events import FileChange, Gap, Summary
from improve.record.journal import Journal
from improve.text import listing, one_line

_LISTS = ("files", "moved", "remaining", "failing")
_MOST_ENTRIES = 100
_MOST_BYTES = 32_000  # half of the room that `raise_if_full` asks for
# The keys that flags replace. `improve verify` is given the goal, and has no use for the others.
_FROM_FLAGS = dict.fromkeys(("goal", "worker", "max_iterations", "max_cost", "max_time"))

_Tally = dict[str, tuple[int, str]]  # how many, and where


def summarize(repository: Repository, journal: Journal) -> Summary | None:
    """Never raises, and yields to a full disk: the ending matters more than any part of this."""
    try:
        raise_if_full(journal.folder)
    except OSError:
        return None
    summary = Summary(folder=_stored(repository.prefix))
    with suppress(Exception):
        summary = _with_files(summary, repository, journal)
    with suppress(Exception):
        summary = replace(summary, recipe=_portable_recipe(repository, journal))
    with suppress(Exception):
        summary = _with_gaps(summary, journal)
    most = _MOST_ENTRIES
    while len(json.dumps(asdict(short := _shortened(summary, most)))) > _MOST_BYTES and most:
        most //= 2
    return short


def _stored(text: str) -> str:
    return one_line(secrets.redact(text), 200)


def _shortened(summary: Summary, most: int) -> Summary:
    lists = {name: getattr(summary, name) for name in _LISTS}
    left_out = {name: len(entries) - most for name, entries in lists.items() if entries[most:]}
    return replace(
        summary, left_out=left_out, **{name: entries[:most] for name, entries in lists.items()}
    )


def _with_files(summary: Summary, repository: Repository, journal: Journal) -> Summary:
    history = journal.history
    entries = repository.git.fields(
        "diff-tree", "-r", "-z", "--numstat", history.started.base, history.head
    )
    rows = (entry.split("\t", 2) for entry in entries)
    files = [
        FileChange(_stored(path), *(int(n.replace("-", "0")) for n in lines))
        for *lines, path in rows
    ]
    files.sort(key=lambda file: -file.added - file.removed)
    return replace(
        summary,
        files=files,
        added=sum(f.added for f in files),
        removed=sum(f.removed for f in files),
    )


def _portable_recipe(repository: Repository, journal: Journal) -> str | None:
    """A committed file or a bundled name that judges a change as the run did."""
    history, bundled = journal.history, {path.resolve() for path in bundled_recipes().values()}

    def is_committed(path: str | None) -> bool:
        stored = path and repository.git(
            "rev-parse", "-q", "--verify", f"{history.head}:{path}", ok=(0, 1)
        )
        return bool(path and stored == repository.git("hash-object", "--", path))

    own = [
        repository.root / path for path in history.started.recipe_files[:1] if is_committed(path)
    ]
    for reference in [
        *(os.path.relpath(path, repository.folder) for path in own),
        history.recipe.name,
    ]:
        with suppress(ImproveError, OSError):
            loaded = load(reference, repository.folder)
            same = loaded.recipe.as_data() | _FROM_FLAGS == history.recipe.as_data() | _FROM_FLAGS
            if same and all(
                file in bundled or is_committed(within(file, repository.root))
                for file in loaded.files
            ):
                return _stored(reference)
    return None


def _with_gaps(summary: Summary, journal: Journal) -> Summary:
    history, metric = journal.history, journal.history.recipe.goal.metric
    first, best = Evidence.read(journal, 0), Evidence.read(journal, history.best.iteration)
    failing = {name for reading in (best.reading, *best.tests.values()) for name in reading.failed}
    summary = replace(summary, failing=[_stored(name) for name in sorted(failing)])
    before, after = (
        _uncovered(e.reading) if metric == "coverage" else _findings(e.reading, metric)
        for e in (first, best)
    )
    if after is None:
        return summary
    gaps = [
        Gap(
            _stored(name),
            None if before is None else before.get(name, (0, ""))[0],
            *after.get(name, (0, "")),
        )
        for name in sorted({*after, *(before or {})})
    ]
    moved = [gap for gap in gaps if gap.before not in (None, gap.after)]
    return replace(
        summary,
        unit="uncovered line" if metric == "coverage" else "finding",
        moved=sorted(moved, key=lambda gap: -abs((gap.before or 0) - gap.after)),
        remaining=sorted((gap for gap in gaps if gap.after), key=lambda gap: -gap.after),
    )


def _uncovered(reading: Reading) -> _Tally | None:
    if reading.uncovered is None:
        return None
    return {path: (len(lines), target.spans(lines, 6)) for path, lines in reading.uncovered.items()}


def _findings(reading: Reading, metric: str) -> _Tally | None:
    """Only if they add up to what the tool counted: its output may be cut, or may not be findings at all."""
    paths: dict[str, Counter[str]] = {}
    for path, rule, _ in target.findings(reading.output):
        paths.setdefault(rule, Counter())[path] += 1
    if sum(counts.total() for counts in paths.values()) != reading.metrics[metric]:
        return None
    return {
        rule: (counts.total(), _stored(listing([path for path, _ in counts.most_common()], 2)))
        for rule, counts in paths.items()
    }
