"""Reads a project's .env files, so that the credentials in them can be masked."""

import re
from contextlib import suppress
from pathlib import Path

from improve import secrets
from improve.project.folder import ProjectFolder
from improve.text import decode

_NAME = re.compile(r"\.env(rc|\..+)?")
_EXAMPLES = (".example", ".sample", ".template", ".dist")
_ENTRY = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.MULTILINE
)
_MOST_BYTES = 1_000_000


def mask_env_files(folder: Path) -> None:
    """Declare those of a folder, and of each one above it in its repository."""
    for place in ProjectFolder(folder).upward:
        for path in place.path.glob(".env*"):
            if _NAME.fullmatch(path.name) and path.suffix not in _EXAMPLES and path.is_file():
                with suppress(PermissionError), path.open("rb") as file:
                    secrets.declare_entries(entries_in(decode(file.read(_MOST_BYTES))))


def entries_in(text: str) -> list[tuple[str, str]]:
    return [(name, "".join(value)) for name, *value in _ENTRY.findall(text)]
