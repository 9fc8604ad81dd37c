"""A worker holds keys, and what is kept gets pushed."""

import os

from improve import secrets
from improve.workspace.repository import ABSENT, SUBMODULE, Change, Repository


def leaked_secret(repository: Repository, changes: list[Change]) -> str | None:
    for change in changes if (known := secrets.known()) else ():
        if change.new_mode not in (ABSENT, SUBMODULE):
            *old, new = repository.blobs([*([change.old_blob] if change.has_old else []), change.new_blob])
            for name, value in known:
                if new.count(os.fsencode(value)) > sum(content.count(os.fsencode(value)) for content in old):
                    return f"secrets: {change.path} holds the value of {name}"
    return None
