"""Where a run works: in a workspace of its own, or in the user's checkout.

A run is given one `Mode`, and asks it wherever the two differ. agent_driven.py has a third.
"""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from improve.errors import ImproveError, UsageError
from improve.git.repository import Repository
from improve.process import Shell
from improve.prompt.writer import CLOSING
from improve.record.events import Event
from improve.record.history import History
from improve.record.journal import Journal
from improve.runs.local import LocalExecutor
from improve.runs.locks import Locks
from improve.runs.reclaim import reclaim_checkout
from improve.text import listing
from improve.workspace import checkout
from improve.workspace.base import OpenClean, Workspace
from improve.workspace.in_place import InPlaceWorkspace
from improve.workspace.separate import SeparateWorkspace


class Paused(Exception):
    """The run waits for a change from outside. It has not ended."""


class Mode(ABC):
    """Where a run works, and where it leaves what it keeps."""

    closing: ClassVar[str] = CLOSING  # the end of each prompt
    recipe_keys: ClassVar[dict[str, Any]] = {}  # replace the recipe's own
    may_confirm = True  # whether a resume may open the workspace for that alone

    @abstractmethod
    def before_start(self, repository: Repository, own: list[str], locks: Locks) -> None:
        """Claim what a new run needs, or refuse."""

    @abstractmethod
    def before_resume(
        self, repository: Repository, journal: Journal, own: list[str], locks: Locks, discard: bool
    ) -> list[Event]:
        """Claim what a run needs to go on, or refuse. Return the events to record."""

    @abstractmethod
    def workspace(
        self, repository: Repository, journal: Journal, private: Path, shell: Shell, own: list[str]
    ) -> Workspace:
        """Make a workspace, which is not yet open."""

    @abstractmethod
    def publish(self, repository: Repository, history: History) -> str | None:
        """Return the branch that holds the kept work, as the run ends."""

    def executor(
        self, journal: Journal, workspace: Workspace, open_clean: OpenClean
    ) -> LocalExecutor:
        return LocalExecutor(journal, workspace, open_clean)

    def remember_checkout(self, repository: Repository, journal: Journal, own: list[str]) -> None:
        """Note the state of the checkout, as the run starts and whenever it pauses."""
        return


class Separate(Mode):
    """The usual run works in separate workspaces, and puts what it keeps on a new branch."""

    def before_start(self, repository: Repository, own: list[str], locks: Locks) -> None:
        pass  # it needs nothing of the checkout

    def before_resume(
        self, repository: Repository, journal: Journal, own: list[str], locks: Locks, discard: bool
    ) -> list[Event]:
        if discard:
            raise UsageError(
                "--discard is for runs that were started with --in-place. "
                "This one has its own workspace."
            )
        return []

    def workspace(
        self, repository: Repository, journal: Journal, private: Path, shell: Shell, own: list[str]
    ) -> Workspace:
        return SeparateWorkspace(repository, journal.history.recipe, private, shell, own)

    def publish(self, repository: Repository, history: History) -> str | None:
        branch = f"improve/{history.run}"
        if unfit := _unfit_commits(history):  # one may have been offered unconfirmed
            repository.withdraw(branch, unfit)
        if not history.has_work_to_offer:
            return None
        # Not earlier, because moving a branch that the user has checked out garbles their status.
        return repository.publish(branch, history.head)


def _unfit_commits(history: History) -> set[str]:
    """Name the commits that failed their confirmation, or that hold a keep which was dropped."""
    unfit = {history.head} if history.work_fails else set()
    for row in history.iterations:
        if row.drops:
            since = history.iterations[min(row.drops) : row.iteration]
            unfit |= {it.commit for it in since if it.verdict == "keep" and it.commit}
    return unfit


class InPlace(Mode):
    """`--in-place`: the run works in the user's checkout, and keeps on their branch."""

    name: ClassVar[str] = "--in-place"  # as its refusals call it
    alternative: ClassVar[str] = "leave out --in-place"

    def before_start(self, repository: Repository, own: list[str], locks: Locks) -> None:
        locks.hold_checkout(repository)
        instead = f"or {self.alternative}, which leaves them alone."
        if modified := checkout.modified_files(repository, own):
            raise ImproveError(
                f"{self.name} would mix with your changes to {listing(modified)}. "
                f"Commit or stash them, {instead}"
            )
        if checkout.is_merging(repository):
            raise ImproveError(
                f"A merge or rebase is under way in your files. Finish it first, {instead}"
            )

    def before_resume(
        self, repository: Repository, journal: Journal, own: list[str], locks: Locks, discard: bool
    ) -> list[Event]:
        if journal.history.is_over:
            return []
        locks.hold_checkout(repository)
        return reclaim_checkout(repository, journal, own, discard)

    def workspace(
        self, repository: Repository, journal: Journal, private: Path, shell: Shell, own: list[str]
    ) -> Workspace:
        history = journal.history
        return InPlaceWorkspace(
            repository,
            history.recipe,
            private,
            shell,
            own,
            history.run,
            history.unfinished_refs,
            journal.removed_folder,
        )

    def publish(self, repository: Repository, history: History) -> str | None:
        return history.started.base_branch if history.keeps else None
