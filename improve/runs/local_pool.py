"""Opening a run's executors on this machine, each with a workspace, and closing them."""

from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field

from improve.git.repository import Repository
from improve.process import Shell
from improve.record.journal import Journal
from improve.runs.executor import Executor
from improve.runs.locks import Locks
from improve.runs.mode import Mode
from improve.runs.unfinished import close_workspace
from improve.workspace import folders
from improve.workspace.base import Workspace
from improve.workspace.byproducts import Byproducts
from improve.workspace.separate import clean_workspace


@dataclass
class LocalExecutorPool:
    """Owns the workspaces of a run. Their folders and shells are removed with `stack`."""

    repository: Repository
    journal: Journal
    own: list[str]
    mode: Mode
    locks: Locks
    stack: ExitStack
    _workspaces: list[Workspace] = field(default_factory=list)

    def open(self) -> Executor:
        history = self.journal.history
        workspace = self._open_workspace()

        def open_clean(commit: str) -> AbstractContextManager[Workspace]:
            not_copied = self.own + workspace.made_in_the_checkout()
            return clean_workspace(
                self.repository, history.recipe, history.run, not_copied, commit, self._shell
            )

        executor = self.mode.executor(self.journal, workspace, open_clean)
        self.stack.enter_context(closing(executor))
        return executor

    def close(self, after_an_error: bool = False) -> None:
        """Save any edits that were cut off.

        The error may be a full disk. So after one, only the user's checkout is tidied, and our own
        folders are removed at once to make room for the run's record.
        """
        for workspace in self._workspaces:
            if workspace.is_checkout or not after_an_error:
                close_workspace(workspace, self.journal)
        if after_an_error:
            self.stack.close()

    def _open_workspace(self) -> Workspace:
        history = self.journal.history
        private = self.stack.enter_context(folders.locked_folder(history.run, self.repository.root))
        shell = self.stack.enter_context(self._shell())
        workspace = self.mode.workspace(self.repository, self.journal, private, shell, self.own)
        self._workspaces.append(workspace)
        self.stack.callback(workspace.release)

        first = self._workspaces[0]
        is_first = workspace is first
        workspace.byproducts = (
            Byproducts.of_run(self.journal.folder) if is_first else first.byproducts
        )
        # What there is to say of one workspace holds for all.
        workspace.open(history.head, self.journal.say if is_first else lambda _: None)
        return workspace

    def _shell(self) -> Shell:
        return Shell(self.journal.deadline, self.locks.descriptors, self.journal.history.mark)
