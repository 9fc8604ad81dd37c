"""What every workspace does: record a worker's edit, measure, keep and revert."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from improve.errors import ImproveError, command_failed
from improve.git.command import GitError
from improve.git.repository import SUBMODULE, Repository
from improve.process import Shell, Site, read_tail
from improve.recipe.backends import names_of
from improve.recipe.schema import Recipe
from improve.text import listing, one_line
from improve.workspace import activation, environment
from improve.workspace.byproducts import Byproducts
from improve.workspace.generated import is_generated
from improve.workspace.node import with_package_programs
from improve.workspace.removed import Removed
from improve.workspace.scan import Scan
from improve.workspace.tools import supply_tools, with_tools
from improve.workspace.tools.supplied import SuppliedTool
from improve.workspace.tree import Tree

if TYPE_CHECKING:
    from improve.workspace.confinement import Confinement

Say = Callable[[str], None]
OpenClean = Callable[[str], AbstractContextManager["Workspace"]]  # a new workspace, at a commit
FindLitter = Callable[[Scan], dict[str, Removed]]
_LEAST_SETUP_TIMEOUT = 1800
# A program of the project's must not take the place of one of these, and get its keys.
_AGENTS = names_of("agent")


class SetupFailed(ImproveError):
    """The recipe's `setup` command did not exit 0."""


@dataclass(frozen=True)
class Snapshot:
    """A worker's edit, as a commit."""

    commit: str  # the starting commit, when nothing changed
    notes: list[str] = field(default_factory=list)
    refusal: str | None = None  # why the change cannot be recorded whole
    removed: list[Removed] = field(default_factory=list)


@dataclass
class SideEffects:
    """What a measuring command did besides measure."""

    edited: list[str] = field(default_factory=list)  # tracked files, now restored
    wrong_copy: str | None = None  # how it reached code outside the workspace, and the remedy


def not_committed(scan: Scan, litter: dict[str, Removed]) -> list[Removed]:
    """List what a worker has made and its commit lacks: litter, and files that git ignores."""
    ignored = [path for path in scan.ignored if path not in litter and not is_generated(path)]
    return [*dict.fromkeys(litter.values()), *(Removed(path, "ignored") for path in ignored)]


def refusal_by_git(error: GitError) -> str:
    return f"git cannot record it: {one_line(error.stderr, 200)}"


class Workspace(ABC):
    """A folder that holds the project at one commit at a time, and in which commands run.

    A path in it that git does not hold and that is no part of an attempt is called foreign.
    """

    is_checkout = False  # whether this is the user's own folder, or a stand-in for it
    tree: Tree
    env: dict[str, str]
    files: dict[str, tuple[str, str]]  # the mode and object of each path, as it was opened

    def __init__(
        self, repository: Repository, recipe: Recipe, private: Path, shell: Shell, own: list[str]
    ) -> None:
        self.repository = repository
        self.recipe = recipe
        self.private = private  # a folder for all that is ours, such as the index
        self.scratch = private / "scratch"
        self.shell = shell
        self.own = own  # the log, the report and the like, which are never committed or reverted
        self.submodules: dict[str, str] = {}
        self.byproducts = Byproducts()  # of measuring the kept commits
        self._supplied: list[SuppliedTool] = []
        self._kept = ""
        self._editing = False
        self._measured: Scan | None = None  # what measuring has left since the last verdict
        self._built_last: list[str] = []
        self._new_byproducts = Byproducts()  # likewise

    def open(self, commit: str, say: Say) -> None:
        """Make the project run here, at a commit. `say` gets what the user should know of that."""
        self.shell.get_ready()
        self._kept = commit
        self.files = self.repository.files(commit)
        for path, (mode, name) in self.files.items():
            if mode == SUBMODULE:
                self.submodules[path] = name
        self.env = activation.project_variables(self.repository.folder, say)
        if not self.recipe.setup:
            for note in activation.notes_on_packages(self.repository.folder, self.env):
                say(note)
        self._open(commit, say)
        if self.recipe.tools:
            self._update_git_view()
            self._supplied = supply_tools(self.recipe.tools, self.site(), say)
        self.site()  # so that a sandbox that cannot start stops the run here
        self.tree.scratch = self.scratch
        self.tree.spare_empty_folders()

    def close(self, best: str, refs: str) -> str | None:
        """End in any state. Work that was cut off is pinned under `refs`, and returned."""
        return self.tree.put_away(self.tree.commit, refs) if self._editing else None

    @property
    def folder(self) -> Path:
        """Where commands start: the counterpart of the folder in which the run was started."""
        return self.tree.root / self.repository.prefix

    @property
    def missing_programs(self) -> set[str]:
        """Those of the recipe's optional tools that could not be supplied."""
        return {tool.missing for tool in self._supplied if tool.missing}

    def site(self, *, trusted: bool = False, for_setup: bool = False) -> Site:
        """Give the place to run a command. A trusted one has the model's keys, and no sandbox."""
        site = self._unconfined_site(trusted=trusted)
        if trusted or self._confinement is None:
            return site
        return self._confinement.confine(site, for_setup=for_setup)

    def _unconfined_site(self, *, trusted: bool) -> Site:
        env = with_package_programs(self.env, self.folder, _AGENTS if trusted else ())
        env = environment.with_recipe(env, self.recipe.env, trusted=trusted)
        env = with_tools(env, self._supplied)
        if trusted and self.recipe.sandbox:  # or confined code could leave it a program to run
            env["PATH"] = environment.path_outside(env["PATH"], [self.tree.root, self.private])
        return Site(self.shell, self.folder, env, self.scratch, checkout=self.repository.root)

    @cached_property
    def _confinement(self) -> "Confinement | None":
        """The recipe's sandbox, which is tried before the first command needs it."""
        if self.recipe.sandbox is None:
            return None
        from improve.workspace.confinement import Confinement

        libraries, environments = self._python_folders()
        confinement = Confinement(
            self.recipe.sandbox,
            self.repository,
            self.tree.root,
            self.private,
            frozenset(self.recipe.env),
            libraries,
            environments,
            self.recipe.copy_paths,
        )
        confinement.refuse_unless_it_starts(self._unconfined_site(trusted=False))
        return confinement

    def sandbox_advice(self, text: str) -> str | None:
        """Say what the sandbox may have denied a failed command, given with its output."""
        from improve.workspace.sandbox_advice import what_to_allow

        sandbox = self.site().sandbox
        return what_to_allow(sandbox, text) if sandbox else None

    def begin_edit(self, commit: str) -> Site:
        """Put a commit's files in place for a worker."""
        self.tree.switch(commit)
        self._update_git_view()
        self._editing = True
        return self.site(trusted=True)

    def snapshot(
        self,
        message: str,
        keep: Callable[[str], bool] | None = None,
        find_litter: FindLitter | None = None,
    ) -> Snapshot:
        """Record what the worker did as one commit, and leave the tree holding exactly that."""
        notes = []
        if users_files := self._restore_before_snapshot():
            what = listing(users_files)
            notes.append(f"Restored untracked files that the worker changed or deleted: {what}")
        start = self.tree.commit
        scan = self.tree.scan(exact=False)
        refusal = self.refusal_of(scan)
        if not (self.scratch / "tools").is_dir():  # the worker deleted it
            environment.add_our_tools(dict(self.env), self.scratch)

        litter = find_litter(scan) if find_litter else {}
        removed = not_committed(scan, litter)
        if ignored := [it.path for it in removed if it.why == "ignored"]:
            notes.append(f"Removed new files that git ignores or cannot record: {listing(ignored)}")
        if dirty := self.changed_submodules(scan):
            scan.changed = [path for path in scan.changed if path not in dirty]
            self._reset_submodules(dirty)

        unwanted = {*self.own, *litter}

        def is_wanted(path: str) -> bool:
            return path not in unwanted and (keep is None or keep(path))

        try:
            self.tree.snapshot(scan, message, is_wanted)
        except GitError as error:
            self.tree.reset(start)
            refusal = refusal_by_git(error)
        self._editing = False
        commit = self.tree.commit
        if restored := self._restore_after_snapshot():
            notes.append(f"Restored what the worker changed outside git: {listing(restored)}")
        if commit == start:
            notes += self._notes_on_no_change()

        removed += [Removed(path, "outside_git") for path in users_files + restored]
        return Snapshot(commit, notes, refusal, removed)

    def refusal_of(self, scan: Scan) -> str | None:
        """Say why no commit can hold the whole of an edit, if that is so."""
        if submodules := self.changed_submodules(scan):
            names = listing(submodules)
            return f"it changes the submodule {names}, which a commit here cannot record"
        return scan.refusal

    def abandon_edit(self, refs: str) -> str | None:
        """Undo a worker call that is no attempt. Its work is pinned under `refs`, and returned."""
        start = self.tree.commit
        saved = self.snapshot("Unfinished work\n", lambda it: it not in self.byproducts.new).commit
        if saved == start:
            return None
        self.repository.pin(refs, saved)
        self.tree.switch(start)
        return saved

    @contextmanager
    def measuring(
        self, commit: str, *, rewrites: bool = False
    ) -> Iterator[tuple[Site, SideEffects]]:
        """Run commands on a commit, and undo what they do to the tree.

        The side effects are filled in at the end of the block. With `rewrites`, as for a formatter,
        the tracked files that the commands change are no byproducts.
        """
        self.tree.switch(commit)
        self._update_git_view()
        side_effects = SideEffects()
        yield self._measuring_site(), side_effects

        self.check_undisturbed()
        scan = self.tree.scan(files_too=False)
        files = [path for path in scan.tracked if path not in self.submodules]
        self._new_byproducts.see(self.tree.root, scan.new, [] if rewrites else files)
        self.tree.tidy(scan)
        self._reset_submodules(self.changed_submodules(scan))
        earlier = self._measured or Scan()
        self._measured = Scan(ignored=earlier.ignored + scan.ignored)
        self._built_last = scan.ignored
        side_effects.edited = scan.tracked
        side_effects.wrong_copy = self._wrong_copy()

    def undo_last_command(self) -> None:
        """Delete the ignored files that the latest `measuring` made, and none of an earlier one."""
        self.tree.foreign.difference_update(self._built_last)
        self.tree.delete(self._built_last)
        self._built_last = []

    def keep(self, commit: str) -> None:
        """Go on from a commit, with what measuring it has built."""
        self.tree.switch(commit)
        self.byproducts.add(self._new_byproducts)
        self._kept = commit
        self._measured = None
        self._new_byproducts = Byproducts()

    def revert(self, commit: str) -> None:
        """Go back to a commit, and delete what measuring has built since the last verdict."""
        if self._measured:
            self.tree.foreign.difference_update(self._measured.ignored)
            self.tree.delete(self._measured.ignored)
        self._measured = None
        self._new_byproducts = Byproducts()
        self.tree.switch(commit)

    def changed_submodules(self, scan: Scan) -> list[str]:
        return [path for path in scan.changed if path in self.submodules]

    def _run_setup(self) -> list[str]:
        """Run the recipe's `setup`. Return the paths that it made, which are now foreign."""
        if not self.recipe.setup:
            return []
        self._update_git_view()
        site = self.site(for_setup=True)
        ended = site.run(self.recipe.setup, max(self.recipe.measure.timeout, _LEAST_SETUP_TIMEOUT))
        if ended.code or ended.abnormal:
            why = f"The recipe's setup command {ended}. Mend it and try again"
            output = read_tail(site.stdout)
            advice = self.sandbox_advice(output)
            raise SetupFailed(command_failed(why, self.recipe.setup, output, advice))
        scan = self.tree.scan()
        made = scan.new + scan.ignored
        self.tree.foreign.update(made)
        if scan.tracked:
            self.tree.tidy()
        return made

    # The rest differs between a separate workspace and the user's checkout.

    @abstractmethod
    def second_workspace(
        self, commit: str, open_clean: OpenClean
    ) -> AbstractContextManager["Workspace"]:
        """Give a workspace in which to measure a commit in turn with what is measured here."""

    @abstractmethod
    def for_reading(self, commit: str) -> AbstractContextManager[Path]:
        """Give a folder with the commit that is being measured, and none of the worker's words."""

    def release(self) -> None:  # noqa: B027
        """Save what a later workspace can use, just before this one's folder is removed."""

    def check_undisturbed(self) -> None:  # noqa: B027
        """Raise if somebody else has moved HEAD under the run."""

    def made_in_the_checkout(self) -> list[str]:
        """List the ignored paths that this run has added there. A clean workspace gets none."""
        return []

    def left_out(self, text: str) -> str | None:
        """Give a hint if a failed command, or its output, names a file that is not in here."""
        return None

    @abstractmethod
    def _open(self, commit: str, say: Say) -> None: ...

    @abstractmethod
    def _update_git_view(self) -> None:
        """Make what git commands see in the folder agree with the tree."""

    @abstractmethod
    def _reset_submodules(self, paths: list[str]) -> None: ...

    def _python_folders(self) -> tuple[list[Path], list[Path]]:
        """List what Python imports from outside the workspace, and the environments inside it."""
        return [], []

    def _measuring_site(self) -> Site:
        return self.site()

    def _restore_before_snapshot(self) -> list[str]:
        """Undo what the worker did that no commit can hold, and name what it had changed."""
        return []

    def _restore_after_snapshot(self) -> list[str]:
        """Likewise, for what is undone once the commit is made."""
        return []

    def _notes_on_no_change(self) -> list[str]:
        return []

    def _wrong_copy(self) -> str | None:
        return None
