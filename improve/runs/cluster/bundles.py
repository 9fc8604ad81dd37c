"""Commits as bytes. Each side sends only what the other lacks."""

import tempfile
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from improve.errors import ImproveError
from improve.git.repository import Repository

LARGEST = 1_000_000_000  # bytes, which pass through the scheduler's memory


def pack(repository: Repository, commits: Iterable[str], known: Sequence[str]) -> bytes:
    """Empty if `known` holds it all. Those of `known` that this repository lacks are passed over."""
    looked_up = repository.git(
        "cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in known).encode()
    )
    excluded = [
        f"^{line.split()[0]}" for line in looked_up.splitlines() if line.split()[1] == "commit"
    ]
    wanted = list(dict.fromkeys(commits))
    if not (
        wanted
        and repository.git(
            "rev-list", "-n1", "--stdin", stdin="\n".join([*wanted, *excluded, ""]).encode()
        )
    ):
        return b""
    refs: dict[str, str | None] = {
        f"refs/improve/bundle/{uuid.uuid4().hex}": commit for commit in wanted
    }
    repository.set_refs(refs)  # a bundle can only hold what has a name
    try:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "bundle")
            repository.git(
                "bundle",
                "create",
                "-q",
                str(path),
                "--stdin",
                stdin="\n".join([*refs, *excluded, ""]).encode(),
            )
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
