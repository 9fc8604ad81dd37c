"""The `declined` check: a change that a reviewer has turned down is not made again.

A change is known by marks, which are short digests of the lines that it adds and removes. They
outlast its commit, and do not depend on its formatting or on the name of a file that it adds.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from improve.checks.diff import MAX_FILE, Diff, FileDiff, Objection, Version
from improve.record.events import OfferedChange
from improve.text import one_line

_LAYOUT = re.compile(rb"""[\s'",;(){}\[\]]+""")
_SAME = 0.8  # of a change's marks
_STANDING = 0.5
_MOST_NEW_FILES = 200


def check(diff: Diff) -> Iterator[Objection]:
    """Refuse an attempt that holds a declined change, or is only a part of declined ones."""
    declined = diff.scope.declined
    if not declined:
        return
    added, removed = marks_of(diff.files)
    attempt = added | removed
    repeated = [it for it in declined if _share(it.marks, attempt) >= _SAME]
    if _share(attempt, {mark for it in declined for mark in it.marks}) >= _SAME:
        repeated.append(max(declined, key=lambda it: _share(attempt, it.marks)))
    if repeated:
        action = one_line(repeated[0].action, 100)
        message = f"repeats '{action}', which a reviewer turned down. Leave that out"
        yield Objection(diff.changes[0].path, None, message)


def marks_of(files: Iterable[FileDiff]) -> tuple[set[str], set[str]]:
    """Give the marks of what a change adds, and of what it removes."""
    added: set[str] = set()
    removed: set[str] = set()
    for file in files:
        old, new = file.old or b"", file.new or b""
        gained = _anywhere(new) - _anywhere(old)
        lost = _in_file(file.path, old) - _in_file(file.path, new)
        if not gained and not lost:  # it only moves or formats lines
            gained = _in_order(file.path, new) - _in_order(file.path, old)
            lost = _in_order(file.path, old) - _in_order(file.path, new)
        added |= gained
        removed |= lost
    return added, removed


def stands_in(change: OfferedChange, version: Version, new_files: list[str]) -> bool:
    """Whether a commit has most of a change. A file that is gone may be one of `new_files` now."""
    paths = change.paths
    if not all(path in version for path in paths):
        paths = [*paths, *new_files[:_MOST_NEW_FILES]]
    present: set[str] = set()
    for path in paths:
        content = version.read(path) or b""
        present |= _anywhere(content) | _in_file(path, content) | _in_order(path, content)
    standing = present.intersection(change.added) | set(change.removed).difference(present)
    return _share(change.marks, standing) > _STANDING


def _share(marks: set[str], among: set[str]) -> float:
    return len(marks & among) / len(marks) if marks else 0


def _anywhere(content: bytes) -> set[str]:
    return set(map(_mark, _bare_lines(content)))


def _in_file(path: str, content: bytes) -> set[str]:
    """Removing a line from one file is another change than removing the same from the next."""
    return {_mark(os.fsencode(path), line) for line in _bare_lines(content)}


def _in_order(path: str, content: bytes) -> set[str]:
    lines = [b"", *content[:MAX_FILE].split(b"\n")]
    return {_mark(os.fsencode(path), *pair) for pair in pairwise(lines)}


def _bare_lines(content: bytes) -> set[bytes]:
    return {_LAYOUT.sub(b"", line) for line in content[:MAX_FILE].split(b"\n")} - {b""}


def _mark(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:8]
