"""Works out what the whole suite would show, from runs of a few of its files. Pure."""

from collections import Counter
from dataclasses import dataclass, replace

from improve.measure.reading import Reading

_COUNTS = ("pass", "fail", "skipped")


@dataclass(frozen=True)
class _File:
    """The coverage of one source file."""

    statements: int
    missed: frozenset[int]

    @property
    def has_run(self) -> bool:
        return len(self.missed) < self.statements


_NOT_LISTED = _File(0, frozenset())


def can_be_merged(reading: Reading) -> bool:
    """Say whether its coverage follows from its lines, as Go's does not."""
    return not reading.error and _decimals(reading) is not None


def is_part_of(whole: Reading, part: Reading) -> bool:
    """Say whether some tests do by themselves what they do among all the others."""
    other_passes = Counter(part.passed) - Counter(whole.passed)
    other_failures = Counter(part.failed) - Counter(whole.failed)
    return not part.error and not other_passes and not other_failures


def merged(whole: Reading, before: Reading, after: Reading) -> Reading | None:
    """Give the reading of a change, or None if only the whole suite can tell.

    `whole` is from before the change. `before` and `after` are of the files that it touches.
    """
    fails = bool(Counter(after.failed) - Counter(before.failed))
    old, new = _files(before), _files(after)
    files = _files(whole)
    for path in {*old, *new}:
        sides = [side.get(path, _NOT_LISTED) for side in (files, old, new)]
        if file := _merged_file(*sides):
            files[path] = file
        elif not fails:  # a test that fails early may be all that loses them
            return None

    samples = {
        name: [value + after.metrics.get(name, 0) - before.metrics.get(name, 0)]
        for name, value in whole.metrics.items()
        if name in _COUNTS
    }
    decimals = max(_decimals(whole) or 0, _decimals(after) or 0)
    samples["coverage"] = [_percent(files, decimals)]
    samples["statements"] = [sum(file.statements for file in files.values())]
    return replace(
        whole,
        samples=samples,
        passed=dict(Counter(whole.passed) + Counter(after.passed) - Counter(before.passed)),
        failed=dict(Counter(whole.failed) + Counter(after.failed) - Counter(before.failed)),
        uncovered={path: sorted(files[path].missed) for path in sorted(files)},
        statements={path: file.statements for path, file in files.items()},
        covered=None,
        exit_code=max(whole.exit_code or 0, after.exit_code or 0),
        output=after.output if fails else "",  # its coverage is that of a few files
        excused=[],
        renamed={},
        is_merged=True,
    )


def _merged_file(whole: _File, before: _File, after: _File) -> _File | None:
    """Give None where the changed tests run less than they did. Others may run the rest, or not."""
    if not after.has_run:
        if before.has_run:
            return None
        return after if whole == _NOT_LISTED else whole
    if not whole.has_run:
        return after  # some tools count other lines in a file that was never loaded
    if after.statements != whole.statements:
        return None
    gained = whole.missed - after.missed
    if before.has_run:
        if after.missed - before.missed - whole.missed:
            return None
        gained &= before.missed  # what older tests run only by themselves is no gain
    return _File(whole.statements, whole.missed - gained)


def _files(reading: Reading) -> dict[str, _File]:
    missed = reading.uncovered or {}
    return {
        path: _File(statements, frozenset(missed.get(path, ())))
        for path, statements in reading.statements.items()
    }


def _decimals(reading: Reading) -> int | None:
    """Find how its coverage was rounded."""
    files = _files(reading)
    if not any(file.statements for file in files.values()):
        return None
    printed = reading.metrics.get("coverage")
    return next((it for it in (2, 4) if _percent(files, it) == printed), None)


def _percent(files: dict[str, _File], decimals: int) -> float:
    """Rounded down, like every figure for coverage."""
    total = sum(file.statements for file in files.values())
    covered = total - sum(len(file.missed) for file in files.values())
    scale: int = 10**decimals
    return 100 * scale * covered // total / scale
