"""Refuses a change that adds one of the user's keys: workers hold them, and branches get pushed."""

import os
from collections.abc import Iterator

from improve import secrets
from improve.checks.diff import Diff, Objection


def check(diff: Diff) -> Iterator[Objection]:
    for name, value in secrets.known():
        key = os.fsencode(value)
        for file in diff.files:
            if file.new and file.new.count(key) > (file.old or b"").count(key):
                line = file.new.count(b"\n", 0, file.new.index(key)) + 1
                yield Objection(file.path, line, f"holds the value of {name}")
