"""Opening a run's stations, and closing them however the run ends."""

import time
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field

from improve.git.repository import Repository
from improve.process import Shell
from improve.record.events import Saved
from improve.record.journal import Journal
from improve.runs.executor import LocalStation, Station
from improve.workspace import folders
from improve.workspace.base import Workspace
from improve.workspace.in_place import InPlaceWorkspace
from improve.workspace.separate import SeparateWorkspace, fresh_workspace


@dataclass
class Stations:
    repository: Repository
    journal: Journal
    own: list[str]
    locks: list[int]
    stack: ExitStack
    with_guest: bool = False
    _workspaces: list[Workspace] = field(default_factory=list)

    def open(self) -> Station:
        history, is_first = self.journal.history, not self._workspaces
        home = self.stack.enter_context(folders.locked_folder(history.run, self.repository.root))
        common = (
            self.repository,
            history.recipe,
            home,
            self.stack.enter_context(self._shell()),
            self.own,
        )
        if history.started.in_place:
            workspace: Workspace = InPlaceWorkspace(
                *common, history.run, self.journal.removed_folder
            )
        else:
            workspace = SeparateWorkspace(*common)
        self._workspaces.append(workspace)
        workspace.byproducts = self._workspaces[0].byproducts
        workspace.open(history.head, self.journal.say if is_first else lambda _: None)

        def fresh(commit: str) -> AbstractContextManager[Workspace]:
            not_carried = self.own + workspace.made_in_the_checkout()
            return fresh_workspace(
                self.repository, history.recipe, history.run, not_carried, commit, self._shell
            )

        station = LocalStation(self.journal, workspace, fresh, self.with_guest)
        self.stack.enter_context(closing(station.evaluator))
        return station

    def _shell(self) -> Shell:
        max_time = self.journal.history.recipe.max_time
        deadline = max_time and time.monotonic() + max_time - self.journal.elapsed
        return Shell(deadline, self.locks, self.journal.history.mark)

    def close(self, in_a_hurry: bool = False) -> None:
        """In a hurry the workspaces go at once, so that a full disk has room for the record."""
        history = self.journal.history
        for workspace in self._workspaces if history.started.in_place or not in_a_hurry else []:
            saved = workspace.close(history.head, f"{history.refs}/unfinished")
            if saved and history.iterations:
                self.journal.append(
                    Saved(len(history.iterations), saved, "the run ended during it")
                )
        if in_a_hurry:
            self.stack.close()
