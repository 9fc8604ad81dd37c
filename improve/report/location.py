"""Where the kept work is, and how to take it."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.record.history import History


@dataclass(frozen=True)
class Location:
    """The last commit of a run's or a plan's work, and the branch that holds it, if any."""

    commit: str
    branch: str | None = None
    in_checkout: bool = False  # it was committed where the user works, so there is nothing to merge

    @property
    def merge_command(self) -> str:
        return f"git merge {shlex.quote(self.branch or self.commit)}"

    def checked(self, folder: Path) -> "Location":
        """Return this location if it still holds the work, and otherwise the commit alone.

        Since it was recorded, the branch may have been deleted, renamed, reset or reused.
        """
        if not self.branch and not self.in_checkout:
            return self
        try:
            repository = Repository(folder)
            tip = repository.resolve(self.branch or "HEAD")
            holds_the_work = tip is not None and repository.is_ancestor(self.commit, tip)
        except ImproveError:  # a journal can be copied without its commits, as between CI jobs
            holds_the_work = False
        return self if holds_the_work else Location(self.commit)


def location_of(history: History) -> Location:
    """Return where a run left its work, according to its journal."""
    in_checkout = history.started.in_place
    if history.ended:
        return Location(history.head, history.ended.branch, in_checkout)
    if in_checkout:
        return Location(history.head, history.started.base_branch, in_checkout)
    return Location(history.head)  # a run makes its branch when it ends


def with_checked_location(history: History, folder: Path) -> History:
    """Return a stored run for the views to show, without a branch that no longer holds its work."""
    recorded = location_of(history)
    if not history.keeps or recorded.checked(folder) == recorded:
        return history
    started = replace(history.started, in_place=False)
    ended = replace(history.ended, branch=None) if history.ended else None
    return replace(history, started=started, ended=ended)
