"""Commits as bytes. Each side sends only what the other lacks."""

import tempfile
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from improve.errors import ImproveError
from improve.git.repository import Repository

LARGEST = 1_000_000_000  # bytes, which pass through the scheduler's memory


def pack(repository: Repository, commits: Iterable[str], known: Sequence[str]) -> bytes:
    """Bundle the history of `commits`, less that of `known`. It is empty if that leaves nothing."""
    wanted = list(dict.fromkeys(commits))
    excluded = [f"^{commit}" for commit in present(repository, known)]
    if not wanted or not repository.git(
        "rev-list", "-n1", "--stdin", stdin=_lines(wanted + excluded)
    ):
        return b""

    # A bundle can hold only what has a name.
    refs: dict[str, str | None] = {f"refs/improve/bundle/{uuid.uuid4().hex}": it for it in wanted}
    repository.set_refs(refs)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "bundle")
            revisions = _lines([*refs, *excluded])
            repository.git("bundle", "create", "-q", str(path), "--stdin", stdin=revisions)
            if path.stat().st_size > LARGEST:
                raise ImproveError(
                    "The project's history is over 1 GB. For --cluster, run from a shallow clone."
                )
            return path.read_bytes()
    finally:
        repository.set_refs(dict.fromkeys(refs))


def unpack(repository: Repository, bundle: bytes) -> None:
    if bundle:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(bundle)
            repository.git("bundle", "unbundle", file.name)


def present(repository: Repository, commits: Sequence[str]) -> list[str]:
    """Give those of the commits that this repository has."""
    answers = repository.git("cat-file", "--batch-check", stdin=_lines(commits))
    rows = [line.split() for line in answers.splitlines()]
    return [name for name, kind, *_ in rows if kind == "commit"]


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
