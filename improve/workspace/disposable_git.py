"""Builds the `.git` that commands see in a workspace.

It borrows the user's objects and copies their refs, so `git log`, `git diff` and `git describe`
work. It has no remote, and whatever a worker commits, stashes, deletes or configures there is gone
at the next rebuild.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from improve.files import remove
from improve.git.repository import Repository

_SHARED_SETTINGS = (
    r"^(filter\..*|user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks|ignorecase"
    r"|precomposeunicode|excludesfile|attributesfile))$"
)
_BRANCH = "refs/heads/improve-workspace"


class DisposableGitDir:
    """A workspace's `.git`, which is put back as it was before each command."""

    def __init__(self, repository: Repository, root: Path) -> None:
        self.path = root / ".git"
        common = repository.common_dir
        copied = ("refs/heads", "refs/tags", "refs/remotes")
        refs = repository.git.raw("for-each-ref", "--format=%(objectname) %(refname)", *copied)
        self._files = {
            "HEAD": f"ref: {_BRANCH}\n".encode(),
            "config": os.fsencode(_config(repository)),
            "packed-refs": refs,
            "objects/info/alternates": os.fsencode(common / "objects") + b"\n",
        }
        for name in ("shallow", "info/exclude", "info/attributes"):
            if (common / name).is_file():
                self._files[name] = (common / name).read_bytes()
        self._as_built: dict[str, tuple[int, int]] = {}

    def rebuild(self, commit: str, index: Path) -> None:
        """Undo any change to the folder, and make it show `commit` with a copy of `index`."""
        if not self._is_intact():  # making and removing folders costs more than looking
            remove(self.path)
            (self.path / _BRANCH).parent.mkdir(parents=True)
            for name, content in self._files.items():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).write_bytes(content)
            self._as_built = {}
        for name in (_BRANCH, "index"):  # new files, so that nothing is written through a link
            (self.path / name).unlink(missing_ok=True)
        (self.path / _BRANCH).write_text(f"{commit}\n")
        shutil.copy2(index, self.path / "index")  # git needs the mtime to spot same-second edits
        self._as_built = self._as_built or dict(self._entries())

    def _is_intact(self) -> bool:
        try:
            # One entry more than expected settles it, however many a worker has added.
            entries = dict(islice(self._entries(), len(self._as_built) + 1))
            if entries != self._as_built:
                return False
            return all(_holds(self.path / name, content) for name, content in self._files.items())
        except OSError:
            return False

    def _entries(self) -> Iterator[tuple[str, tuple[int, int]]]:
        """Yield each path, with its mode and its number of links."""
        pending = [str(self.path)]
        while pending:
            path = pending.pop()
            details = os.lstat(path)
            yield path, (details.st_mode, details.st_nlink)
            if stat.S_ISDIR(details.st_mode):
                pending += [f"{path}/{name}" for name in os.listdir(path)]


def _holds(file: Path, content: bytes) -> bool:
    return file.stat().st_size == len(content) and file.read_bytes() == content


def _config(repository: Repository) -> str:
    object_format = repository.object_format
    settings = [
        ("core.repositoryformatversion", "0" if object_format == "sha1" else "1"),
        ("gc.auto", "0"),
    ]
    if object_format != "sha1":
        settings.append(("extensions.objectformat", object_format))
    for entry in repository.git.fields("config", "-z", "--get-regexp", _SHARED_SETTINGS, ok=(0, 1)):
        key, has_value, value = entry.partition("\n")
        settings.append((key, value if has_value else "true"))
    return "".join(_config_entry(key, value) for key, value in settings)


def _config_entry(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        return f'"{escaped}"'

    section, *middle, name = key.split(".")
    subsection = f" {quoted('.'.join(middle))}" if middle else ""
    return f"[{section}{subsection}]\n\t{name} = {quoted(value)}\n"
