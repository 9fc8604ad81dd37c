"""The checkout of a run that an agent drives, which anybody may edit at any time.

It is read when a decision begins, and brought up to date once, when the call ends.
"""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from improve.checks.scope import Scope, scope_of
from improve.errors import ImproveError
from improve.files import write_whole
from improve.git.command import GitError
from improve.git.repository import Repository
from improve.record.events import Saved
from improve.record.journal import Journal
from improve.text import listing
from improve.workspace import checkout
from improve.workspace.generated import is_generated
from improve.workspace.scan import Scan
from improve.workspace.tree import Tree

# Files beside the journal.
_UNTRACKED = "guest.json"  # the untracked paths as the run began; only these runs have it
_LEFT_ALONE = "left-alone.json"  # later paths that are no part of a change, and are not measured
_BRANCH_AT = "branch-at.txt"  # during a call, the commit at which the user's branch still is
_STAND_IN = "stand-in.txt"  # without it the run measures in the checkout, as older releases did
_TRIES = 3  # git refuses to update the files if one is saved at that very moment


def is_agent_driven(journal: Journal) -> bool:
    return (journal.folder / _UNTRACKED).exists()


class AgentCheckout:
    """Knows which paths of the checkout belong to no attempt, and carries verdicts out in it."""

    def __init__(self, repository: Repository, journal: Journal, own: list[str]) -> None:
        self.repository = repository
        self.journal = journal
        self.history = journal.history
        self.own = own

    @property
    def scope(self) -> Scope:
        return scope_of(self.repository.prefix, self.history.recipe, self.history.started)

    @property
    def is_at_best(self) -> bool:
        return checkout.is_at(self.repository, self.history.started.base_branch, self.history.head)

    @property
    def has_stand_in(self) -> bool:
        return (self.journal.folder / _STAND_IN).exists()

    @property
    def is_of_an_older_release(self) -> bool:
        """Whether such a release made the run's latest call. Ours write this file as they end."""
        return not (self.journal.folder / _LEFT_ALONE).exists()

    @property
    def untracked(self) -> list[str]:
        return self._paths_in(_UNTRACKED)

    @property
    def left_alone(self) -> list[str]:
        return self._paths_in(_LEFT_ALONE)

    @contextmanager
    def tree(self, commit: str) -> Iterator[Tree]:
        """Open the checkout for comparing with a commit, without the paths of no attempt."""
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(scratch, "index")
            removed = self.journal.removed_folder
            tree = checkout.open_tree(self.repository, index, self.history.mark, commit, removed)
            tree.foreign.update(self.own, self.untracked, self.left_alone)
            yield tree

    def forbidden(self, scan: Scan) -> dict[str, str]:
        """Give each changed path that no attempt may hold, with the reason."""
        scope = self.scope
        reasons = {path: "is ignored by git" for path in scan.ignored if not is_generated(path)}
        for path in scan.tracked:
            if objection := scope.objection(path):
                reasons[path] = objection
        for path in scan.new:
            if not is_generated(path) and (objection := scope.objection(path, is_new=True)):
                reasons[path] = objection
        return reasons

    def remember_untracked(self) -> None:
        with self.tree(self.history.head) as tree:
            scan = tree.scan()
        write_whole(self.journal.folder / _UNTRACKED, json.dumps(scan.new + scan.ignored))

    def remember_stand_in(self) -> None:
        write_whole(self.journal.folder / _STAND_IN, "This run measures outside the checkout.\n")

    def leave_alone(self, paths: set[str]) -> None:
        worth_noting = {path for path in paths if not is_generated(path) and not path.endswith("/")}
        known = sorted(worth_noting.union(self.left_alone))
        write_whole(self.journal.folder / _LEFT_ALONE, json.dumps(known))

    def remember_branch(self) -> None:
        """Note where the branch is, so that it can follow a keep even after a kill."""
        write_whole(self.journal.folder / _BRANCH_AT, self.history.head)

    def save_for_measuring(self, foreign: set[str]) -> str:
        """Commit the edits that measuring in the checkout could displace, and what is staged."""
        history = self.history
        repository = self.repository
        attempt = history.pending.commit if history.pending else history.head
        attempts_files = repository.files(attempt)
        with self.tree(history.head) as tree:
            tree.foreign.update(foreign)
            scan = tree.scan()
            new = [path for path in scan.new if path in attempts_files]
            edits = Scan(changed=scan.changed, deleted=scan.deleted, new=new)
            found = tree.snapshot(edits, "Unfinished work\n", lambda _: True)
        number = len(history.iterations)
        if found != history.head and repository.changes(attempt, found):
            repository.pin(history.unfinished_refs, found)
            self.journal.append(Saved(number, found, "it was in the files as measuring began"))
        self._save_staged(number)
        return found

    def name_set_aside(self, byproducts: set[str]) -> None:
        """Say what this iteration has taken out of the checkout, even in a call that was cancelled.

        `byproducts` go unnamed, since the commands always make them.
        """
        removed = self.journal.removed_folder()
        iteration = removed.parent
        copies = [path for path in iteration.glob(f"{removed.name}*/**/*") if not path.is_dir()]
        by_folder: dict[str, list[str]] = {}
        for copy in sorted(copies):
            folder, _, path = copy.relative_to(iteration).as_posix().partition("/")
            if path not in byproducts:
                by_folder.setdefault(folder, []).append(path)
        for folder, paths in by_folder.items():
            where = (iteration / folder).relative_to(self.repository.folder)
            self.journal.say(
                f"Files that changed while the checkout was measured are moved to {where}. "
                f"Copy back any that a person or the agent saved: {listing(paths, 20)}"
            )

    def catch_up(self, judged: str | None = None) -> None:
        """Bring the branch, and the files that nobody has edited, to the run's best commit.

        `judged` is the snapshot that has had its verdict. Without one, every edit stays.
        """
        marker = self.journal.folder / _BRANCH_AT
        if not marker.exists():
            return
        was = marker.read_text()
        snapshot = judged or was
        branch = self.history.started.base_branch
        best = self.history.head
        is_undisturbed = checkout.is_at(self.repository, branch, was)
        if is_undisturbed and not checkout.is_merging(self.repository):
            if snapshot != was or best != was:
                self._move(was, snapshot)
        elif best != was and not self.is_at_best:
            self.journal.say(
                "HEAD moved or a merge began during the call, so the checkout is left as it is. "
                "To take the kept change, undo it in the files if it is still there, and run: "
                f"git merge {best[:12]}"
            )
        marker.unlink()

    def _move(self, was: str, snapshot: str) -> None:
        repository = self.repository
        best = self.history.head
        self._save_staged(len(self.history.iterations) - 1)
        self.update_files(snapshot, best)
        changes = repository.changes(was, snapshot) + repository.changes(was, best)
        checkout.stage_from(repository, best, {change.path for change in changes})
        if best != was:
            repository.set_head(self.history.started.base_branch, best)

    def _save_staged(self, number: int) -> None:
        if staged := self.repository.save_index(self.history.unfinished_refs):
            self.journal.append(Saved(number, staged, "it was staged, and differed from the files"))
            self.journal.say(
                f"What was staged differed from the files, so it is saved as commit {staged[:12]}."
            )

    def update_files(self, old: str, new: str) -> None:
        """Give the files that still hold what one commit has the content of another."""
        for tries_left in reversed(range(_TRIES)):
            try:
                with self.tree(old) as tree:
                    checkout.switch_unedited(tree, new)
                return
            except GitError as error:
                if not tries_left:
                    self.journal.say(
                        "The files could not be updated, and `git diff` shows how they differ "
                        f"from what was kept. {error}"
                    )

    def _paths_in(self, name: str) -> list[str]:
        path = self.journal.folder / name
        try:
            return list(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return []
        except ValueError:
            raise ImproveError(f"{path} is damaged. Call `begin` for a new run.") from None
