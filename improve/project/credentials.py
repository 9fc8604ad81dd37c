"""Finds what to mask in a project: the credentials in its .env files, less what it commits."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from improve import secrets
from improve.errors import ImproveError
from improve.git.command import Git
from improve.project.folder import ProjectFolder
from improve.text import decode

_NAME = re.compile(r"\.env(rc|\..+)?")
_ENTRY = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.MULTILINE
)
_MOST_BYTES = 1_000_000


def declare_credentials(folder: Path, more_files: Iterable[Path] = ()) -> None:
    """Mask what is in the .env files of a folder and above it, and in those among `more_files`."""
    places = [place.path for place in ProjectFolder(folder).upward]
    for path in [*(it for place in places for it in place.glob(".env*")), *more_files]:
        if is_an_env_file(path) and path.is_file():
            with suppress(PermissionError), path.open("rb") as file:
                entries = entries_in(decode(file.read(_MOST_BYTES)))
                secrets.declare_entries(entries, source=os.path.relpath(path, places[-1]))

    # A database's password is often the project's own name, which every path and import holds.
    if suspects := [value for value in secrets.known_by_name_alone() if "\n" not in value]:
        with suppress(ImproveError):  # there is no repository, or no commit
            secrets.declare_public(_committed_among(places[-1], frozenset(suspects)))


@cache
def _committed_among(root: Path, values: frozenset[str]) -> list[str]:
    """List the values that are in the last commit's paths or text, other than in a .env file."""
    git = Git(root)
    texts = [git("ls-tree", "-r", "-z", "--name-only", "HEAD")]
    search = ("grep", "-z", "-I", "--only-matching", "--fixed-strings", "-f", "-", "HEAD")
    for line in git(*search, stdin=os.fsencode("\n".join(values)), ok=(0, 1)).split("\n"):
        path, _, found = line.removeprefix("HEAD:").partition("\0")
        if not is_an_env_file(Path(path)):
            texts.append(found.rpartition("\0")[2])
    committed = "\0".join(texts)
    return [value for value in values if value in committed]


def is_an_env_file(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None and not is_an_example(path)


def is_an_example(env_file: Path) -> bool:
    return env_file.suffix in (".example", ".sample", ".template", ".dist")


def entries_in(text: str) -> list[tuple[str, str]]:
    return [(name, "".join(value)) for name, *value in _ENTRY.findall(text)]
