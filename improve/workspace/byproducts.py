"""Remembers what the measure and guard commands do to a project's files.

A worker that runs those commands leaves the same behind, and means none of it.
"""

import hashlib
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from improve.files import write_whole
from improve.text import decode

_FILE = "byproducts.json"
_DELETED = "deleted"
_LARGEST_READ = 5_000_000  # bytes
_WORD = re.compile(r"\w+")
# What changes from one run of a command to the next: numbers, times, ids and temporary names.
_VARYING = re.compile(
    r".*\d.*|[a-fA-F]+|tmp\w+|Mon|Tue|Wed|Thu|Fri|Sat|Sun"
    r"|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
)
_ADDING = threading.Lock()  # parallel attempts share one record


def content_hash(file: Path) -> str:
    """Identify exactly what a path holds, or that it has been deleted."""
    if file.is_symlink():
        return f"link {file.readlink()}"
    if not file.is_file():
        return _DELETED
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def wording_hash(file: Path) -> str:
    """Identify the words of a file, which two runs of the command that writes it have in common."""
    if file.is_symlink() or not file.is_file():
        return content_hash(file)
    if file.stat().st_size > _LARGEST_READ:
        return "large"
    try:
        text = decode(file.read_bytes(), strict=True)
    except UnicodeDecodeError:
        return "binary"
    if "\0" in text:
        return "binary"
    words = sorted(word for word in set(_WORD.findall(text)) if not _VARYING.fullmatch(word))
    return "words " + hashlib.sha256(" ".join(words).encode()).hexdigest()


@dataclass
class Byproducts:
    """The files that measuring has been seen to write or delete."""

    new: set[str] = field(default_factory=set)  # untracked
    rewritten: dict[str, set[str]] = field(default_factory=dict)  # tracked, with both their hashes
    _file: Path | None = None

    @classmethod
    def of_run(cls, run_folder: Path) -> "Byproducts":
        """Open the record in a run's folder, which `add` keeps up to date for a resume."""
        file = run_folder / _FILE
        # Without it, the next keep shows the same again.
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads(file.read_bytes())
            rewritten = {path: set(hashes) for path, hashes in stored["rewritten"].items()}
            return cls(set(stored["new"]), rewritten, file)
        return cls(_file=file)

    def see(self, root: Path, new: list[str], tracked: list[str]) -> None:
        """Take in what a command has just left in a folder."""
        self.new.update(new)
        for path in tracked:
            hashes = self.rewritten.setdefault(path, set())
            hashes.update((content_hash(root / path), wording_hash(root / path)))

    def add(self, other: "Byproducts") -> None:
        with _ADDING:
            before = self._as_json()
            self.new |= other.new
            for path, hashes in other.rewritten.items():
                self.rewritten[path] = self.rewritten.get(path, set()) | hashes
            after = self._as_json()
            if self._file and after != before:
                write_whole(self._file, after)

    def for_another_machine(self) -> "Byproducts":
        with _ADDING:
            return Byproducts(set(self.new), dict(self.rewritten))

    def _as_json(self) -> str:
        rewritten = {path: sorted(hashes) for path, hashes in self.rewritten.items()}
        return json.dumps({"new": sorted(self.new), "rewritten": rewritten})
