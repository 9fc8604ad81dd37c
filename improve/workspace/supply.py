"""Which of the user's files beyond the commit go into a workspace, and what the user should hear about the rest."""

import glob
import os
from dataclasses import dataclass, field
from pathlib import Path

from improve.errors import ImproveError
from improve.text import listing
from improve.workspace import carry
from improve.workspace.leftovers import is_litter, is_virtualenv, outermost
from improve.workspace.repository import Repository


@dataclass
class Supply:
    carried: list[str] = field(default_factory=list)
    venvs: list[Path] = field(default_factory=list)  # these get stand-ins; a copy would run the original code
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def choose(repository: Repository, asked_for: list[str], own: list[str]) -> Supply:
    checkout, found = repository.root, repository.uncommitted()
    ignored = list(dict.fromkeys(outermost(checkout, path.rstrip("/")) for path in found.ignored))
    untracked = [path.rstrip("/") for path in found.untracked]
    venvs = [path for path in ignored + untracked if is_virtualenv(checkout / path)]
    supply = Supply(_expand(repository, asked_for), [checkout / path for path in venvs])
    if frozen := [path for path in found.modified if _among(path, supply.carried)]:
        supply.notes.append(
            f"Your uncommitted edit of {listing(frozen)} is copied in. It is measured, but no commit will hold it "
            "and no worker can change that file."
        )
    for path in ignored + [path for path in untracked if Path(path).name == "node_modules"]:
        if path in own or path in supply.carried or not carry.wanted(checkout / path):
            continue
        if carry.builds_the_checkout(checkout / path, checkout):
            supply.notes.append(f"{path} is not copied: it would build your checkout. If needed, make it in 'setup'.")
        elif carry.too_big(checkout / path):
            supply.notes.append(f"{path} is not copied, being over 500 MB. If needed, list it under 'copy'.")
        else:
            supply.carried.append(path)
    present = [*supply.carried, *own, *venvs]
    supply.left_out = [path for path in found.modified + untracked if not is_litter(path) and not _among(path, present)]
    if supply.left_out:
        supply.notes.append(f"Uncommitted work is left out of this run: {listing(supply.left_out)}")
    return supply


def _among(path: str, places: list[str]) -> bool:
    return any(place == "." or f"{path}/".startswith(f"{place}/") for place in places)


def _expand(repository: Repository, entries: list[str]) -> list[str]:
    folder, paths = repository.folder, []
    for entry in entries:
        literal = os.path.lexists(folder / entry)
        if not (matches := [entry] if literal else sorted(glob.glob(entry, root_dir=folder, recursive=True))):
            raise ImproveError(f"copy: there is no '{entry}' in {folder}. Create it, or take it off the list.")
        for match in matches:
            path = os.path.relpath(folder / match, repository.root)
            if path.split("/")[0] in ("..", ".git"):
                raise ImproveError(f"copy: '{entry}' is not part of the project. Refer to it by its full path.")
            if not is_virtualenv(repository.root / path):
                paths.append(path)
    return paths
