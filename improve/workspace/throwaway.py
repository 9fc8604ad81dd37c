"""The `.git` that commands see in a workspace.

It borrows the user's objects and copies their refs, so `git log`, `git diff` and `git describe` work. It has
no remote, and whatever a worker commits, stashes, deletes or configures there is gone at the next rebuild.
"""

import os
import shutil
from pathlib import Path

from improve.files import remove
from improve.workspace.repository import Repository

_SHARED_SETTINGS = (
    r"^(filter\..*|user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode"
    r"|excludesfile|attributesfile))$"
)
_BRANCH = "refs/heads/improve-workspace"


class Throwaway:
    def __init__(self, repository: Repository, root: Path) -> None:
        self.path = root / ".git"
        git, common = repository.git, repository.common_dir
        refs = git.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
        self._files = {
            "HEAD": f"ref: {_BRANCH}\n".encode(),
            "config": os.fsencode(_config(repository)),
            "packed-refs": refs,
            "objects/info/alternates": os.fsencode(common / "objects") + b"\n",
        }
        for name in ("shallow", "info/exclude", "info/attributes"):
            if (common / name).is_file():
                self._files[name] = (common / name).read_bytes()

    def rebuild(self, commit: str, index: Path) -> None:
        remove(self.path)
        for name, content in (self._files | {_BRANCH: f"{commit}\n".encode()}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content)
        shutil.copy2(index, self.path / "index")  # git needs the mtime to spot same-second edits


def _config(repository: Repository) -> str:
    object_format = repository.git("rev-parse", "--show-object-format")
    settings = [("core.repositoryformatversion", "0" if object_format == "sha1" else "1"), ("gc.auto", "0")]
    if object_format != "sha1":
        settings.append(("extensions.objectformat", object_format))
    for entry in repository.git.fields("config", "-z", "--get-regexp", _SHARED_SETTINGS, ok=(0, 1)):
        key, has_value, value = entry.partition("\n")
        settings.append((key, value if has_value else "true"))
    return "".join(_config_entry(key, value) for key, value in settings)


def _config_entry(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    section, *middle, name = key.split(".")
    subsection = f" {quoted('.'.join(middle))}" if middle else ""
    return f"[{section}{subsection}]\n\t{name} = {quoted(value)}\n"
