"""Where the kept work is, and how to take it."""

import shlex
from contextlib import suppress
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
    in_checkout: bool = False  # it was committed or merged where the user works: nothing to merge

    @property
    def merge_command(self) -> str:
        return f"git merge {shlex.quote(self.branch or self.commit)}"

    def checked(self, folder: Path, base: str) -> "Location":
        """Find the work after `base`: at this location, in the checkout, or only as a commit.

        Since it was recorded, the branch may have been merged, rebased, deleted, reset or reused.
        """
        # A journal can be copied without its commits, as between CI jobs.
        with suppress(ImproveError):
            repository = Repository(folder)
            if self.branch and _holds(repository, self.branch, base, self.commit):
                return self
            if _holds(repository, "HEAD", base, self.commit):
                return Location(self.commit, repository.branch(), in_checkout=True)
        return Location(self.commit)


def _holds(repository: Repository, revision: str, base: str, head: str) -> bool:
    """Say whether a revision has each commit from `base` to `head`, or one with the same patch."""
    tip = repository.resolve(revision)
    if tip is None:
        return False
    if repository.is_ancestor(head, tip):
        return True
    marks = {line[0] for line in repository.git("cherry", tip, head, base).splitlines()}
    return marks == {"-"}


@dataclass(kw_only=True)
class _LocatedHistory(History):
    """A stored run, and where git has its work now."""

    location: Location


def location_of(history: History) -> Location:
    """Return where a run's work was found or, if nobody has looked, where its journal has it."""
    if isinstance(history, _LocatedHistory):
        return history.location
    in_checkout = history.started.in_place
    if history.ended:
        return Location(history.head, history.ended.branch, in_checkout)
    if in_checkout:
        return Location(history.head, history.started.base_branch, in_checkout)
    return Location(history.head)  # a run makes its branch when it ends


def with_checked_location(history: History, folder: Path) -> History:
    """Return a stored run for the views to show, with the place that holds its work now."""
    if not history.keeps:
        return history
    location = location_of(history).checked(folder, history.started.base)
    located = _LocatedHistory(**vars(history), location=location)
    if history.ended:
        located.ended = replace(history.ended, branch=location.branch)  # for the JSON
    return located
