"""The locks that keep two processes from working on one run, or in one checkout."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from improve.errors import ImproveError
from improve.files import try_lock
from improve.git.repository import Repository


@contextmanager
def lock(path: Path, patience: float, refusal: str) -> Iterator[int]:
    """Lock a path, or raise `refusal` if another process has it for `patience` seconds."""
    descriptor = try_lock(path, patience)
    if descriptor is None:
        raise ImproveError(refusal)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


class Locks(ExitStack):
    """The locks of one run. Its shells inherit them, so they last until its commands are gone."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptors: list[int] = []

    def hold_run(self, folder: Path, patience: float = 0) -> None:
        refusal = f"The run {folder.name} is still going. Wait for it, or interrupt it first."
        self.descriptors.append(self.enter_context(lock(folder, patience, refusal)))

    def hold_checkout(self, repository: Repository) -> None:
        refusal = (
            "Another --in-place run is going in this checkout. "
            "Wait for it, or leave out --in-place."
        )
        self.descriptors.append(self.enter_context(lock(repository.git_dir, 0, refusal)))
