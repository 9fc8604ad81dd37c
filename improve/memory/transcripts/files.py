"""Finds the transcripts, and works out whose they are and which came first."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from improve.errors import UsageError
from improve.memory.store import project_root
from improve.memory.transcripts import rows
from improve.memory.transcripts.lines import RowReader

_LONGEST_SLUG = 200  # Claude Code cuts it there, and adds a hash
# By shape, since IMPROVE_CACHE_DIR and TMPDIR may have been different when the worker ran.
_WORKSPACE = re.compile(r"./(?:workspaces|improve-\d+)/[^/]+-[^/-]+-[^/-]+\.[a-z\d_]{8}(?:/|$)")
_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"]+)"')
_HEAD = 1 << 16
_OPENING_ROWS = 5  # a command's own rows may come before the first prompt


@dataclass(frozen=True)
class Transcript:
    """A transcript file, as it was when it was listed."""

    path: str
    size: int
    modified: int

    @property
    def name(self) -> str:
        return rows.storable(self.path)

    @property
    def stamp(self) -> str:
        """Differs once the file has been written to."""
        return f"{self.size} {self.modified}"


@dataclass(frozen=True)
class _Opening:
    """What the first rows of a transcript show."""

    cwd: str
    ours: bool  # it is the conversation of one of our workers
    copied: bool  # it is a fork of another


def default_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "projects").expanduser()


def find(root: str, paths: Sequence[Path]) -> list[Transcript]:
    """The transcripts at `paths`, or else those that may be the project's."""
    for path in paths:
        if not (path.is_dir() or path.is_file()):
            raise UsageError(
                f"{path} is no file or folder. "
                "Name transcripts (.jsonl), or folders that hold them."
            )
    places = paths or sorted(default_folder().glob(f"{_slug(root)}*"))
    names = [name for place in places for name in _walk(os.path.realpath(place))]
    found = [_described(name) for name in dict.fromkeys(names)]
    return [transcript for transcript in found if transcript]


def _slug(root: str) -> str:
    """The name of the folder in which Claude Code keeps a project's transcripts."""
    # Claude Code counts in UTF-16 units, of which these characters take two.
    doubled = re.sub(r"[\U00010000-\U0010ffff]", "--", root)
    return re.sub(r"[^A-Za-z0-9]", "-", doubled)[:_LONGEST_SLUG]


def _walk(place: str) -> Iterator[str]:
    if not os.path.isdir(place):
        yield place
    for folder, _, names in os.walk(place):
        yield from (os.path.join(folder, name) for name in names if name.endswith(".jsonl"))


def _described(path: str) -> Transcript | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Transcript(path, status.st_size, status.st_mtime_ns) if os.path.isfile(path) else None


def parent_of(path: str) -> str | None:
    """The conversation's own file, if this is a subagent's."""
    session, found, _ = path.rpartition("/subagents/")
    return f"{session}.jsonl" if found and os.path.basename(path).startswith("agent-") else None


def worth_reading(found: list[Transcript], root: str | None) -> tuple[list[Transcript], list[str]]:
    """People's transcripts, each before its forks, and the names of those that cannot be opened.

    With `root`, only the conversations that started within it count.
    """
    order = {}
    unreadable = []
    for transcript in found:
        path = transcript.path
        try:
            opening = _opening(path)
            if not opening.ours and (root is None or _belongs(opening.cwd, root)):
                order[transcript] = (opening.copied, _begun(path), transcript.modified, path)
        except OSError:
            unreadable.append(transcript.name)
    return sorted(order, key=lambda transcript: order[transcript]), unreadable


def root_of(path: str) -> str:
    """The root of the project in which a conversation started, or nothing if it does not say."""
    cwd = _opening(path).cwd
    return project_root(cwd) if os.path.isabs(cwd) else ""


def _opening(path: str) -> _Opening:
    """Read how the conversation began. For a subagent, that is in its parent's file."""
    parent = parent_of(path)
    cwd = ""
    ours = copied = False
    with open(parent if parent and os.path.isfile(parent) else path, "rb") as file:
        for _, row in islice(RowReader(file), _OPENING_ROWS):
            cwd = cwd or rows.storable(row.get("cwd") or "").replace("\0", "")
            ours = ours or rows.is_own_prompt(row)
            # A fork gives a copied prompt a new `promptId`, and leaves its `turnPromptId`.
            copied = copied or row.get("turnPromptId") not in (None, row.get("promptId"))
    return _Opening(cwd, ours or bool(_WORKSPACE.search(cwd)), copied)


def _belongs(cwd: str, root: str) -> bool:
    if not os.path.isabs(cwd) or not Path(os.path.realpath(cwd)).is_relative_to(root):
        return False
    # A repository inside this one has a store of its own.
    its_root = project_root(cwd)
    return its_root == root or not os.path.lexists(os.path.join(its_root, ".git"))


def _begun(path: str) -> tuple[bytes, float]:
    """The first row's timestamp, and when the file was created.

    Where a fork starts with a copied row, only the file system can know that it is younger.
    """
    with open(path, "rb") as file:
        first = _TIMESTAMP.search(file.read(_HEAD))
        created = getattr(os.fstat(file.fileno()), "st_birthtime", 0)
    return (first[1] if first else b""), created
