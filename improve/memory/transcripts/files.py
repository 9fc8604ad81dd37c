"""Which transcripts there are, whose they are, and which came first."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from improve.errors import UsageError
from improve.memory.store import project_root
from improve.memory.transcripts import rows
from improve.memory.transcripts.lines import Reader

_LONGEST_SLUG = 200  # Claude Code cuts it there, and adds a hash
# By shape, since IMPROVE_CACHE_DIR and TMPDIR may have been different when the worker ran.
_WORKSPACE = re.compile(r"./(?:workspaces|improve-\d+)/[^/]+-[^/-]+-[^/-]+\.[a-z\d_]{8}(?:/|$)")
_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"]+)"')
_HEAD = 1 << 16
_OPENING_ROWS = 5  # a command's own rows may come before the first prompt


@dataclass(frozen=True)
class Transcript:
    path: str
    size: int
    modified: int

    @property
    def name(self) -> str:
        return rows.storable(self.path)

    @property
    def stamp(self) -> str:
        return f"{self.size} {self.modified}"


@dataclass(frozen=True)
class _Opening:
    cwd: str
    ours: bool
    copied: bool


def default_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "projects").expanduser()


def find(root: str, paths: Sequence[Path]) -> list[Transcript]:
    """Those at `paths`, or else those that may be the project's."""
    for path in paths:
        if not (path.is_dir() or path.is_file()):
            raise UsageError(
                f"{path} is no file or folder. Name transcripts (.jsonl), or folders that hold them."
            )
    # Claude Code counts in UTF-16 units.
    slug = re.sub(r"[^A-Za-z0-9]", lambda found: "-" * (1 + (ord(found[0]) > 0xFFFF)), root)[
        :_LONGEST_SLUG
    ]
    places = paths or sorted(default_folder().glob(f"{slug}*"))
    found = {path: _described(path) for place in places for path in _walk(os.path.realpath(place))}
    return list(filter(None, found.values()))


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
    """Those of people, started within `root` if given, each before its forks. And those that cannot be opened."""
    dated, unreadable = [], []
    for it in found:
        try:
            parent = parent_of(it.path)
            opening = _opening(parent if parent and os.path.isfile(parent) else it.path)
            if not opening.ours and (root is None or _belongs(opening.cwd, root)):
                dated.append(((opening.copied, _begun(it.path), it.modified, it.path), it))
        except OSError:
            unreadable.append(it.name)
    return [it for _, it in sorted(dated, key=lambda pair: pair[0])], unreadable


def _opening(path: str) -> _Opening:
    cwd, ours, copied = "", False, False
    with open(path, "rb") as file:
        for _, row in islice(Reader(file), _OPENING_ROWS):
            cwd = cwd or rows.storable(row.get("cwd") or "").replace("\0", "")
            ours = ours or rows.is_own_prompt(row)
            # A fork gives a copied prompt a new `promptId`, and leaves its `turnPromptId`.
            copied = copied or row.get("turnPromptId") not in (None, row.get("promptId"))
    return _Opening(cwd, ours or bool(_WORKSPACE.search(cwd)), copied)


def _belongs(cwd: str, root: str) -> bool:
    if not os.path.isabs(cwd) or not Path(os.path.realpath(cwd)).is_relative_to(root):
        return False
    # A repository inside this one has a store of its own.
    return (its_root := project_root(cwd)) == root or not os.path.lexists(
        os.path.join(its_root, ".git")
    )


def _begun(path: str) -> tuple[bytes, float]:
    """Where a fork starts with a copied row, only the file system can know that it is younger."""
    with open(path, "rb") as file:
        first = _TIMESTAMP.search(file.read(_HEAD))
        return first[1] if first else b"", getattr(os.fstat(file.fileno()), "st_birthtime", 0)
