"""The user's repository. We read it, add objects, and move refs of our own."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from improve.errors import ImproveError
from improve.git.command import Git, GitError, nul_joined
from improve.git.objects import ABSENT, SUBMODULE, SYMLINK, Change, Files, ObjectReader
from improve.text import decode, one_line

if TYPE_CHECKING:
    from improve.git.persistent import UpdateRef

__all__ = ["ABSENT", "SUBMODULE", "SYMLINK", "Change", "Repository", "Uncommitted"]
_PLAIN_PATCH = ("-p", "--no-ext-diff", "--no-textconv")
_SIGNING_TIME = 120  # seconds, for a person to give a passphrase
_FALLBACK_IDENTITY = {"NAME": "improve", "EMAIL": "improve@localhost"}


@dataclass(frozen=True)
class Uncommitted:
    """The paths that `git status` lists in the checkout.

    A folder in which nothing is tracked stands for its files, and ends with a slash.
    """

    modified: list[str]
    untracked: list[str]
    ignored: list[str]


class Repository:
    """The git repository that holds the folder `start`.

    `folder` is that folder, `root` the top of its checkout, and `prefix` the path between them.
    """

    def __init__(self, start: Path) -> None:
        self.folder = start.resolve()
        try:
            answer = Git(self.folder)("rev-parse", "--show-object-format", "--show-toplevel")
        except GitError as error:
            if "not a git repository" in error.stderr:
                raise ImproveError(
                    f"{start} is not in a git repository, and improve keeps and reverts with git. "
                    "Run `git init`, commit your files, and try again."
                ) from None
            raise
        self.object_format, _, root = answer.partition("\n")
        self.root = Path(root).resolve()
        self.prefix = "".join(f"{part}/" for part in self.folder.relative_to(self.root).parts)
        self.git = Git(self.root)
        self.why_unsigned = ""  # a sentence, once signing has failed
        self.objects = ObjectReader(self.git)

    @cached_property
    def git_dir(self) -> Path:
        return Path(self.git("rev-parse", "--absolute-git-dir"))

    @cached_property
    def common_dir(self) -> Path:
        """Where objects and refs live. In a linked worktree this is not `git_dir`."""
        return (self.root / self.git("rev-parse", "--git-common-dir")).resolve()

    def resolve(self, revision: str) -> str | None:
        """Return the commit that a revision names, or None if there is none."""
        found = self.git(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}", ok=(0, 1)
        )
        return found or None

    def tree_of(self, commit: str) -> str:
        return self.objects.tree_of(commit)

    def head(self) -> str:
        if (commit := self.resolve("HEAD")) is None:
            raise ImproveError(
                "This repository has no commit yet, and a run starts from one. "
                "Run `git add -A && git commit -m 'First commit'`, and try again."
            )
        return commit

    def branch(self) -> str | None:
        """Return the current branch, or None when HEAD is detached."""
        ref = self.git("symbolic-ref", "-q", "HEAD", ok=(0, 1))
        return ref.removeprefix("refs/heads/") or None

    def checkouts(self) -> list[Path]:
        """List this checkout and the other worktrees, an inner one before the one that holds it."""
        found = {self.root}
        for line in self.git("worktree", "list", "--porcelain").split("\n"):
            if line.startswith("worktree "):
                found.add(Path(line.removeprefix("worktree ")).resolve())
        return sorted(found, key=lambda path: len(path.parts), reverse=True)

    def uncommitted(self) -> Uncommitted:
        status = ("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames")
        listed = ("-unormal", "--ignored=matching", "--ignore-submodules=untracked")
        found = Uncommitted([], [], [])
        for entry in self.git.fields(*status, *listed):
            state, path = entry[:2], entry[3:]
            if state == "??":
                found.untracked.append(path)
            elif state == "!!":
                found.ignored.append(path)
            else:
                found.modified.append(path)
        return found

    def files(self, commit: str) -> Files:
        """Map each path in a commit to its mode and object, in no fixed order.

        The result is shared, so do not change it.
        """
        return self.objects.files(commit)

    def changes(self, old: str, new: str) -> list[Change]:
        return self.objects.changes(old, new)

    def blobs(self, names: list[str]) -> list[bytes]:
        return self.objects.blobs(names)

    def patch(self, old: str, new: str) -> bytes:
        """Return a patch that `git apply` takes."""
        return self.git.raw("diff-tree", *_PLAIN_PATCH, "--binary", "-M", old, new)

    def readable_patch(self, old: str, new: str) -> str:
        """Return a patch for people, without binary content or escapes in its paths."""
        command = ("-c", "core.quotePath=false", "diff-tree", *_PLAIN_PATCH, "-M")
        return decode(self.git.raw(*command, "--end-of-options", old, new))

    def commit(self, tree: str, parent: str | None, message: str) -> str:
        """Commit a tree with plumbing, so that no hook runs and no signing key is asked for."""
        parents = ["-p", parent] if parent else []
        commit = self._committer(
            "commit-tree", "--no-gpg-sign", *parents, tree, stdin=message.encode()
        )
        self.objects.remember_tree(commit, tree)
        return commit

    def store(self, content: bytes) -> str:
        """Write a blob, and return its name."""
        return self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content)

    def compose(self, parent: str, entries: Files, message: str) -> str:
        """Make a commit that differs from `parent` in these paths."""
        lines = (f"{mode} {name}\t{path}" for path, (mode, name) in entries.items())
        with self._temporary_index(parent) as git:
            git("update-index", "-z", "--replace", "--index-info", stdin=nul_joined(lines))
            return self.commit(git("write-tree"), parent, message)

    def replay(self, commit: str, onto: str) -> str | None:
        """Repeat a commit's own change on top of another. Returns None if the two conflict."""
        whole = ("--binary", "--full-index", "--no-renames")
        patch = self.git.raw("diff-tree", *_PLAIN_PATCH, *whole, f"{commit}^", commit)
        if not patch:
            return self.copied(commit, onto, onto)
        exact = ("--whitespace=nowarn", "--no-ignore-whitespace")
        with self._temporary_index(onto) as git:
            try:
                git("apply", "--cached", "--3way", *exact, stdin=patch)
            except GitError:
                return None
            tree = git("write-tree")
        return self.copied(commit, tree, onto)

    def copied(self, commit: str, tree: str, *parents: str, sign: bool = False) -> str:
        """Make a commit of `tree` that has another's author, date and message."""
        name, email, date, message = self.describe(commit, "%an", "%ae", "%ad", "%B")
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}
        git = Git(self.root, self._committer.env | author, _SIGNING_TIME)
        flags = ["--gpg-sign" if sign else "--no-gpg-sign"]
        flags += [word for parent in parents for word in ("-p", parent)]
        return git("commit-tree", *flags, self.tree_of(tree), stdin=os.fsencode(message))

    def signed(self, commit: str) -> str:
        """Give a signed copy of a commit, if the user's git signs and can."""
        if not self.signs or self.why_unsigned:
            return commit
        [parents] = self.describe(commit, "%P")
        try:
            return self.copied(commit, commit, *parents.split(), sign=True)
        except GitError as error:
            self.why_unsigned = (
                f"The commits are not signed, because git could not: {one_line(error.stderr, 200)}"
            )
            return commit

    @cached_property
    def signs(self) -> bool:
        return self.git("config", "--type=bool", "commit.gpgSign", ok=(0, 1)) == "true"

    def describe(self, commit: str, *placeholders: str) -> list[str]:
        """Fill in placeholders of `git log`, such as %s, for one commit."""
        plainly = ("-1", "--no-show-signature", "--no-notes", "--date=raw", "--encoding=UTF-8")
        fields = "".join(f"{placeholder}%x00" for placeholder in placeholders)
        return self.git.fields("log", *plainly, f"--format=format:{fields}", commit, "--")

    def commits_between(self, bases: str | list[str], tip: str) -> dict[str, list[str]]:
        """Map each commit that `tip` has and no base has to its parents, the oldest first."""
        excluded = [bases] if isinstance(bases, str) else bases
        order = ("--topo-order", "--reverse")
        rows = self.git("rev-list", *order, "--parents", tip, "--not", *excluded, "--")
        return {commit: parents for commit, *parents in map(str.split, rows.splitlines())}

    @contextmanager
    def _temporary_index(self, commit: str) -> Iterator[Git]:
        with tempfile.TemporaryDirectory() as scratch:
            git = Git(self.root, {"GIT_INDEX_FILE": f"{scratch}/index"})
            git("read-tree", "--no-sparse-checkout", commit)
            yield git

    def set_refs(self, refs: dict[str, str | None]) -> None:
        """Point refs at commits, all or none. None deletes a ref."""
        fields = []
        for ref, commit in refs.items():
            # The empty field is the old value, which we do not check.
            fields += [f"update {ref}", commit, ""] if commit else [f"delete {ref}", ""]
        if all(ref.startswith("refs/improve/") for ref in refs):
            self._update_ref.apply(nul_joined(fields))
        else:  # a branch has a reflog, in which a process that stays would repeat its first time
            command = ("update-ref", "-m", "improve", "-z", "--stdin")
            self._committer(*command, stdin=nul_joined(fields))

    def set_head(self, branch: str | None, commit: str) -> None:
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        self._committer("update-ref", "--no-deref", "-m", "improve", ref, commit)
        if branch and self.branch() != branch:
            self._committer("symbolic-ref", "HEAD", ref)

    def pin(self, refs: str, commit: str) -> str:
        """Keep a commit from garbage collection with a ref under `refs`, and return it."""
        self.set_refs({f"{refs}/{commit[:12]}": commit})
        return commit

    def save_index(self, refs: str) -> str | None:
        """Pin what is staged and differs from the files, which a snapshot of them would miss."""
        differing = self.git.fields("diff-files", "-z", "--name-only", "--ignore-submodules")
        staged = self.git.fields("diff-index", "-z", "--cached", "--name-only", "HEAD", ok=(0, 128))
        if set(differing).isdisjoint(staged):
            return None
        tree = self.git("write-tree", ok=(0, 128))
        if not tree:  # the index has conflicts
            return None
        return self.pin(refs, self.commit(tree, self.head(), "Staged work\n"))

    def branches(self) -> dict[str, list[str]]:
        """Map each branch to its commit and the worktree that has it checked out, if any."""
        columns = "%(refname:lstrip=2) %(objectname) %(worktreepath)"
        found = {}
        for line in self.git("for-each-ref", f"--format={columns}", "refs/heads").splitlines():
            name, *details = line.split(" ", 2)
            found[name] = details
        return found

    def move_branch(self, branch: str, old: str | None, new: str) -> None:
        """Move a branch to `new`. This fails unless the branch is at `old`."""
        self._committer("update-ref", "-m", "improve", f"refs/heads/{branch}", new, old or "")

    def publish(self, wanted: str, commit: str) -> str:
        """Put `commit` on a branch, under another name if the wanted one is not ours to move."""
        branches = self.branches()
        if wanted.partition("/")[0] in branches:  # git cannot have both `improve` and `improve/...`
            wanted = wanted.replace("/", "-")
        numbered = (f"{wanted}-{number}" for number in itertools.count(2))
        for name in itertools.chain([wanted], numbered):
            tip, checked_out = branches.get(name, (None, ""))
            if tip in (None, commit):
                break
            if tip and not checked_out and self.is_ancestor(tip, commit):
                break
        self.set_refs({f"refs/heads/{name}": commit})
        return name

    def withdraw(self, branch: str, commits: set[str]) -> None:
        """Delete a branch that is still at one of these commits, unless it is checked out."""
        tip, checked_out = self.branches().get(branch, (None, ""))
        if tip in commits and not checked_out:
            self.set_refs({f"refs/heads/{branch}": None})

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git("merge-base", older, newer, ok=(0, 1)) == older

    @cached_property
    def _update_ref(self) -> "UpdateRef":
        from improve.git.persistent import UpdateRef

        return UpdateRef(self._committer)

    @cached_property
    def _committer(self) -> Git:
        """A git that has an identity, even where the user has set none."""
        identity = {}
        for role in ("AUTHOR", "COMMITTER"):
            if self.git("var", f"GIT_{role}_IDENT", ok=(0, 128)):
                continue
            for part, fallback in _FALLBACK_IDENTITY.items():
                variable = f"GIT_{role}_{part}"
                identity[variable] = os.environ.get(variable) or fallback
        return Git(self.root, identity)
