"""The user's repository. We read it, add objects, and move refs of our own."""

import itertools
import os
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from improve.errors import ImproveError
from improve.git.command import Git, GitError, nul_joined
from improve.git.objects import ABSENT, SUBMODULE, SYMLINK, Change, Trees

__all__ = ["ABSENT", "SUBMODULE", "SYMLINK", "Change", "Repository", "Uncommitted"]
_FALLBACK_IDENTITY = {"NAME": "improve", "EMAIL": "improve@localhost"}


@dataclass(frozen=True)
class Uncommitted:
    """A folder in which nothing is tracked stands for its files, and ends with a slash."""

    modified: list[str]
    untracked: list[str]
    ignored: list[str]


class Repository:
    def __init__(self, start: Path) -> None:
        self.folder = start.resolve()
        try:
            root = Git(self.folder)("rev-parse", "--show-toplevel")
        except GitError as error:
            if "not a git repository" in error.stderr:
                raise ImproveError(
                    f"{start} is not in a git repository, and improve keeps and reverts with git. "
                    "Run `git init`, commit your files, and try again."
                ) from None
            raise
        self.root = Path(root).resolve()
        self.prefix = "".join(f"{part}/" for part in self.folder.relative_to(self.root).parts)
        self.git = Git(self.root)
        self.trees = Trees(self.git)

    @cached_property
    def git_dir(self) -> Path:
        return Path(self.git("rev-parse", "--absolute-git-dir"))

    @cached_property
    def common_dir(self) -> Path:
        """Where objects and refs live. In a linked worktree this is not `git_dir`."""
        return (self.root / self.git("rev-parse", "--git-common-dir")).resolve()

    def resolve(self, revision: str) -> str | None:
        found = self.git(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}", ok=(0, 1)
        )
        return found or None

    def tree_of(self, commit: str) -> str:
        return self.trees.of(commit)

    def head(self) -> str:
        if (commit := self.resolve("HEAD")) is None:
            raise ImproveError(
                "This repository has no commit yet, and a run starts from one. "
                "Run `git add -A && git commit -m 'First commit'`, and try again."
            )
        return commit

    def branch(self) -> str | None:
        return self.git("symbolic-ref", "-q", "HEAD", ok=(0, 1)).removeprefix("refs/heads/") or None

    def checkouts(self) -> list[Path]:
        """This checkout and the repository's other worktrees, an inner one before the one that holds it."""
        listed = self.git("worktree", "list", "--porcelain").split("\n")
        others = {
            Path(line.removeprefix("worktree ")).resolve()
            for line in listed
            if line.startswith("worktree ")
        }
        return sorted({self.root, *others}, key=lambda path: -len(path.parts))

    def uncommitted(self) -> Uncommitted:
        found = Uncommitted([], [], [])
        status = ("status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignored=matching")
        for entry in self.git.fields(
            "--no-optional-locks", *status, "--ignore-submodules=untracked"
        ):
            {"??": found.untracked, "!!": found.ignored}.get(entry[:2], found.modified).append(
                entry[3:]
            )
        return found

    def files(self, commit: str) -> dict[str, tuple[str, str]]:
        """The mode and object of every path in a commit, in no fixed order. It is shared, so do not change it."""
        return self.trees.files(commit)

    def changes(self, old: str, new: str) -> list[Change]:
        return self.trees.changes(old, new)

    def blobs(self, names: list[str]) -> list[bytes]:
        return self.trees.blobs(names)

    def patch(self, old: str, new: str) -> bytes:
        return self.git.raw(
            "diff-tree", "-p", "--binary", "-M", "--no-ext-diff", "--no-textconv", old, new
        )

    def readable_patch(self, old: str, new: str) -> str:
        options = ("-p", "-M", "--no-ext-diff", "--no-textconv", "--end-of-options")
        return self.git.raw("-c", "core.quotePath=false", "diff-tree", *options, old, new).decode(
            errors="replace"
        )

    def commit(self, tree: str, parent: str | None, message: str) -> str:
        """Plumbing, so that no hook runs and no signing key is asked for."""
        parents = ["-p", parent] if parent else []
        commit = self._committer(
            "commit-tree", "--no-gpg-sign", *parents, tree, stdin=message.encode()
        )
        self.trees.note(commit, tree)
        return commit

    def store(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content)

    def compose(self, parent: str, entries: dict[str, tuple[str, str]], message: str) -> str:
        """A commit that differs from `parent` in these paths, each with a mode and an object."""
        with tempfile.TemporaryDirectory() as scratch:
            git = Git(self.root, {"GIT_INDEX_FILE": f"{scratch}/index"})
            git("read-tree", "--no-sparse-checkout", parent)
            lines = (f"{mode} {name}\t{path}" for path, (mode, name) in entries.items())
            git("update-index", "-z", "--replace", "--index-info", stdin=nul_joined(lines))
            return self.commit(git("write-tree"), parent, message)

    def replay(self, commit: str, onto: str) -> str | None:
        """A commit's own change on top of another, or None if the two conflict."""
        options = (
            "-p",
            "--binary",
            "--full-index",
            "--no-renames",
            "--no-ext-diff",
            "--no-textconv",
        )
        patch = self.git.raw("diff-tree", *options, f"{commit}^", commit)
        with tempfile.TemporaryDirectory() as scratch:
            git = Git(self.root, {"GIT_INDEX_FILE": f"{scratch}/index"})
            git("read-tree", "--no-sparse-checkout", onto)
            try:
                git(
                    "apply",
                    "--cached",
                    "--3way",
                    "--whitespace=nowarn",
                    "--no-ignore-whitespace",
                    stdin=patch,
                )
            except GitError:
                return None
            message = self.git.raw("cat-file", "commit", commit).partition(b"\n\n")[2]
            return self.commit(git("write-tree"), onto, message.decode(errors="replace"))

    def set_refs(self, refs: dict[str, str | None]) -> None:
        """Point refs at commits, all or none. None deletes a ref."""
        lines = [
            field
            for ref, commit in refs.items()
            for field in ([f"update {ref}", commit, ""] if commit else [f"delete {ref}", ""])
        ]
        self._committer("update-ref", "-m", "improve", "-z", "--stdin", stdin=nul_joined(lines))

    def set_head(self, branch: str | None, commit: str) -> None:
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        self._committer("update-ref", "--no-deref", "-m", "improve", ref, commit)
        if branch and self.branch() != branch:
            self._committer("symbolic-ref", "HEAD", ref)

    def pin(self, refs: str, commit: str) -> str:
        self.set_refs({f"{refs}/{commit[:12]}": commit})
        return commit

    def save_index(self, refs: str) -> str | None:
        """What is staged and differs from the files, which a snapshot of the files would miss."""
        differing = self.git.fields("diff-files", "-z", "--name-only", "--ignore-submodules")
        staged = self.git.fields("diff-index", "-z", "--cached", "--name-only", "HEAD", ok=(0, 128))
        if not {*differing} & {*staged} or not (tree := self.git("write-tree", ok=(0, 128))):
            return None
        return self.pin(refs, self.commit(tree, self.head(), "Staged work\n"))

    def branches(self) -> dict[str, list[str]]:
        """Each one's commit, and the worktree that has it checked out, if any."""
        listed = self.git(
            "for-each-ref",
            "--format=%(refname:lstrip=2) %(objectname) %(worktreepath)",
            "refs/heads",
        )
        return {
            name: rest.split(" ", 1)
            for name, _, rest in (line.partition(" ") for line in listed.splitlines())
        }

    def move_branch(self, branch: str, old: str | None, new: str) -> None:
        """Fails unless the branch is at `old`."""
        self._committer("update-ref", "-m", "improve", f"refs/heads/{branch}", new, old or "")

    def publish(self, wanted: str, commit: str) -> str:
        """Put `commit` on a branch, under another name if the wanted one is not ours to move."""
        branches = self.branches()
        if wanted.partition("/")[0] in branches:  # git cannot have both `improve` and `improve/...`
            wanted = wanted.replace("/", "-")
        for name in (wanted if n == 1 else f"{wanted}-{n}" for n in itertools.count(1)):
            tip, checked_out = branches.get(name, (None, ""))
            if tip is None or tip == commit or (not checked_out and self.is_ancestor(tip, commit)):
                self.set_refs({f"refs/heads/{name}": commit})
                break
        return name

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git("merge-base", older, newer, ok=(0, 1)) == older

    @cached_property
    def _committer(self) -> Git:
        identity = {}
        for role in ("AUTHOR", "COMMITTER"):
            if not self.git("var", f"GIT_{role}_IDENT", ok=(0, 128)):
                for part, fallback in _FALLBACK_IDENTITY.items():
                    identity[f"GIT_{role}_{part}"] = (
                        os.environ.get(f"GIT_{role}_{part}") or fallback
                    )
        return Git(self.root, identity)
