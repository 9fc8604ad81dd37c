"""A worker holds keys, and what is kept gets pushed."""

import os
from collections.abc import Iterator

from improve import secrets
from improve.checks.diff import Diff, Objection


def check(diff: Diff) -> Iterator[Objection]:
    for name, value in secrets.known():
        key = os.fsencode(value)
        for file in diff.files:
            if file.new and file.new.count(key) > (file.old or b"").count(key):
                yield Objection(
                    file.path,
                    file.new.count(b"\n", 0, file.new.index(key)) + 1,
                    f"holds the value of {name}",
                )
