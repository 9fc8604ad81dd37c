"""A workspace: a tree in which attempts are made and measured, with the sites that run commands there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from improve.errors import ImproveError, command_failed
from improve.git.command import GitError
from improve.git.repository import SUBMODULE, Repository
from improve.process import Shell, Site, read_tail
from improve.recipe.schema import Recipe
from improve.text import listing, one_line
from improve.workspace import environment
from improve.workspace.generated import is_generated
from improve.workspace.scan import Scan
from improve.workspace.tree import Tree

Say = Callable[[str], None]


@dataclass(frozen=True)
class Snapshot:
    commit: str  # the starting commit, when nothing changed
    notes: list[str] = field(default_factory=list)
    refusal: str | None = None  # why the change cannot be recorded whole


@dataclass
class Aftermath:
    """What a measuring command did besides measure."""

    edited: list[str] = field(default_factory=list)  # tracked files, now restored
    stray: str | None = None  # how it reached code outside the workspace, and the remedy


class Workspace(ABC):
    tree: Tree
    env: dict[str, str]
    in_place = False

    def __init__(
        self, repository: Repository, recipe: Recipe, home: Path, shell: Shell, own: list[str]
    ) -> None:
        """`own` are the runner's files, from the repository's root. They are never committed or reverted."""
        self.repository, self.recipe, self.home, self.shell, self.own = (
            repository,
            recipe,
            home,
            shell,
            own,
        )
        self.scratch = home / "scratch"
        self.files: dict[
            str, tuple[str, str]
        ] = {}  # of the commit that the workspace was opened at
        self.submodules: dict[str, str] = {}
        self._kept = ""
        self._opened = self._editing = False
        self.byproducts: set[str] = set()  # untracked files that measuring a kept commit writes
        self._measured: Scan | None = None  # what measuring has left since the last verdict

    def open(self, commit: str, say: Say) -> None:
        self.shell.get_ready()
        self._kept, self.files = commit, self.repository.files(commit)
        self.submodules = {
            path: name for path, (mode, name) in self.files.items() if mode == SUBMODULE
        }
        self.env, venv = environment.inherited([self.repository.folder, self.repository.root])
        if venv:
            say(f"No Python environment is active, so the project's {venv.name} is used.")
        self._open(commit, say)
        self.tree.spare_empty_folders()

    @property
    def folder(self) -> Path:
        return self.tree.root / self.repository.prefix

    def site(self, *, trusted: bool = False) -> Site:
        env = environment.with_recipe(self.env, self.recipe.env, trusted=trusted)
        return Site(self.shell, self.folder, env, self.scratch)

    def begin_edit(self, commit: str) -> Site:
        self.switch(commit)
        self._present()
        self._editing = True
        return self.site(trusted=True)

    def snapshot(self, message: str, keep: Callable[[str], bool] | None = None) -> Snapshot:
        """Record what the worker did as one commit, and leave the tree holding exactly that."""
        notes = self._before_snapshot()
        start, scan = self.tree.commit, self.tree.scan(exact=False)
        refusal = scan.refusal
        if not (self.scratch / "tools").is_dir():  # the worker deleted it
            environment.add_our_tools(dict(self.env), self.scratch)
        dirty = [path for path in scan.changed if path in self.submodules]
        if dropped := [path for path in scan.ignored if not is_generated(path)]:
            notes.append(f"Removed new files that git ignores or cannot record: {listing(dropped)}")
        if dirty:
            refusal = (
                f"it changes the submodule {listing(dirty)}, which a commit here cannot record"
            )
            scan.changed = [path for path in scan.changed if path not in dirty]
            self._reset_submodules(dirty)
        unwanted = {*self.own, *self.byproducts.intersection(scan.new)}
        try:
            self.tree.snapshot(
                scan, message, lambda path: path not in unwanted and (not keep or keep(path))
            )
        except GitError as error:
            self.tree.reset(start)
            refusal = f"git cannot record it: {one_line(error.stderr, 200)}"
        self._editing = False
        return Snapshot(
            self.tree.commit, notes + self._after_edit(self.tree.commit != start), refusal
        )

    def abandon_edit(self, refs: str) -> str | None:
        """Undo a worker call that is no attempt. What it changed is pinned under `refs`, and returned."""
        start = self.tree.commit
        if (saved := self.snapshot("Unfinished work\n").commit) == start:
            return None
        self.repository.pin(refs, saved)
        self.switch(start)
        return saved

    def close(self, best: str, refs: str) -> str | None:
        """End in any state. Work that was cut off is pinned under `refs`, and returned."""
        return self.tree.put_away(self.tree.commit, refs) if self._editing else None

    @contextmanager
    def measuring(self, commit: str) -> Iterator[tuple[Site, Aftermath]]:
        """Whatever the commands within this block do to the tree is undone at its end."""
        self.switch(commit)
        self._present()
        aftermath = Aftermath()
        yield self._measuring_site(), aftermath
        self.check_undisturbed()
        scan = self.tree.tidy()
        self._reset_submodules([path for path in scan.changed if path in self.submodules])
        earlier = self._measured or Scan()
        self._measured = Scan(new=earlier.new + scan.new, ignored=earlier.ignored + scan.ignored)
        aftermath.edited, aftermath.stray = scan.tracked, self._stray()

    def switch(self, commit: str) -> None:
        self.tree.switch(commit)

    def check_undisturbed(self) -> None:  # noqa: B027
        """Raise if somebody else has moved the ground."""

    def keep(self, commit: str) -> None:
        self.switch(commit)
        self.byproducts.update(self._measured.new if self._measured else ())
        self._kept, self._measured = commit, None

    def revert(self, commit: str) -> None:
        if self._measured:
            self.tree.foreign.difference_update(self._measured.ignored)
            self.tree.delete(self._measured.ignored)
        self._measured = None
        self.switch(commit)

    def _run_setup(self) -> list[str]:
        """Run the recipe's `setup`. Returns the paths that it made, which are foreign from now on."""
        if not self.recipe.setup:
            return []
        self._present()
        site = self.site()
        ended = site.run(self.recipe.setup, max(self.recipe.measure.timeout, 1800))
        if ended.code or ended.abnormal:
            why = f"The recipe's setup command {ended}. Mend it and try again"
            raise SetupFailed(command_failed(why, self.recipe.setup, read_tail(site.stdout)))
        scan = self.tree.scan()
        self.tree.foreign.update(made := scan.new + scan.ignored)
        if scan.tracked:
            self.tree.tidy()
        return made

    def made_in_the_checkout(self) -> list[str]:
        """Ignored paths that this run has added there, which a clean workspace must not inherit."""
        return []

    def left_out(self, text: str) -> str | None:
        """A hint for a command that failed, if its text or output names a file that is not in here."""
        return None

    def _measuring_site(self) -> Site:
        return self.site()

    def _before_snapshot(self) -> list[str]:
        return []

    def _after_edit(self, changed: bool) -> list[str]:
        return []

    def _stray(self) -> str | None:
        return None

    @abstractmethod
    def _open(self, commit: str, say: Say) -> None: ...

    @abstractmethod
    def _present(self) -> None:
        """Make what git commands see in the folder agree with the tree."""

    @abstractmethod
    def _reset_submodules(self, paths: list[str]) -> None: ...


class SetupFailed(ImproveError):
    pass
