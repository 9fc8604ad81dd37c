"""Finds and counts the lines in which two commits differ, as a pull request shows them."""

import codecs
import os
import re

from improve.git.repository import Repository

_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv")
_ONLY_CHANGES = ("--patch", "--unified=0", "--no-prefix", "--text")  # whatever .gitattributes says
# No line of a file's content can match these, since each starts with + or -.
_FILE = re.compile(rb"^diff --git ", re.MULTILINE)
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_NEW_PATH = re.compile(rb"^\+\+\+ (.*?)\t?$", re.MULTILINE)


def changed_in_folder(repository: Repository, old: str, new: str) -> dict[str, set[int]]:
    """Give the lines of `new` that are added or edited, by their path from the run's folder."""
    patch = repository.git.raw(*_DIFF, *_ONLY_CHANGES, old, new)
    changed = {}
    for of_one_file in _FILE.split(patch):
        lines: set[int] = set()
        for first, length in _HUNK.findall(of_one_file):
            lines.update(range(int(first), int(first) + int(length or 1)))
        path = _NEW_PATH.search(of_one_file)
        if path and lines:
            changed[_unquoted(path[1])] = lines
    prefix = repository.prefix
    return {
        path.removeprefix(prefix): it for path, it in changed.items() if path.startswith(prefix)
    }


def size_of_change(repository: Repository, old: str, new: str) -> int:
    """Count the lines that are added, and those that are removed. A binary file has none."""
    rows = repository.git(*_DIFF, "--numstat", old, new).split("\n")
    amounts = [amount for row in rows for amount in row.split("\t")[:2]]
    return sum(int(amount) for amount in amounts if amount.isdecimal())


def _unquoted(path: bytes) -> str:
    """Git writes an unusual path as a string in C."""
    if path.startswith(b'"'):
        path = codecs.decode(path[1:-1].decode("latin-1"), "unicode_escape").encode("latin-1")
    return os.fsdecode(path)
