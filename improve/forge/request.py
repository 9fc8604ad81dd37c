"""What `improve pr` is asked to do, and what it answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from improve.errors import UsageError
from improve.text import one_line

_REVIEWER = re.compile(r"[\w.-]{1,50}(?:/[\w.-]{1,50})?", re.ASCII)
_MOST_REVIEWERS = 10


@dataclass(frozen=True)
class Request:
    """The options of `improve pr`."""

    base: str | None = None
    remote: str | None = None
    forge: str | None = None
    draft: bool = False
    dry_run: bool = False
    in_fork: bool = False
    labels: Sequence[str] = ()
    reviewers: Sequence[str] = ()

    def __post_init__(self) -> None:
        for label in self.labels:
            if not label or label != one_line(label, 50):
                raise UsageError(
                    f"--label: '{one_line(label)}' is not a line of 1 to 50 characters."
                )
        for name in self.reviewers:
            if not _REVIEWER.fullmatch(name):
                raise UsageError(
                    f"--reviewer: '{one_line(name)}' is not a name. "
                    "Give a login without @, or ORG/TEAM."
                )
        if len(self.reviewers) > _MOST_REVIEWERS:
            raise UsageError(f"--reviewer: name at most {_MOST_REVIEWERS}, or a team.")


@dataclass(frozen=True)
class Published:
    """What `improve pr` did, as `--json` prints it."""

    run: str
    dry_run: bool
    result: Literal["created", "updated", "unchanged", "nothing", "exported"]
    message: str
    url: str | None = None
    branch: str | None = None
    base: str | None = None
    head: str | None = None
    title: str | None = None
    body: str | None = None
