"""How a folder differs from its index: a quick way to ask git, and a sure one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from improve.git.command import Git

_FEW = 100  # paths; with more than this, a whole status is as quick as dealing with each


@dataclass
class Scan:
    changed: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    ignored: list[str] = field(
        default_factory=list
    )  # with nested repositories, pipes and all else git cannot record
    refusal: str | None = None  # why these changes must not be kept
    has_empty_folder: bool = False

    @property
    def tracked(self) -> list[str]:
        return self.changed + self.deleted


def touched_files(git: Git) -> dict[str, str]:
    """Git's letter for each tracked path whose size or times have changed, whether or not its content has."""
    fields = git.fields(
        "diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=none"
    )
    return dict(zip(fields[1::2], fields[::2], strict=True))


def glance(
    git: Git, touched: dict[str, str], untracked: list[str], is_foreign: Callable[[str], bool]
) -> Scan | None:
    """Spares git the reading of every folder. None if it takes a status to tell."""
    if len(touched) + len(untracked) > _FEW:
        return None
    if untracked and {
        *git.fields("ls-files", "-z", "--others", "--exclude-standard", "--", *untracked)
    } != {*untracked}:
        return None
    found = Scan(new=sorted(untracked))
    for path, state in touched.items():
        if not is_foreign(path):
            (found.deleted if state == "D" else found.changed).append(path)
    return found


def status(git: Git, unseen: list[str], is_foreign: Callable[[str], bool]) -> Scan:
    found, options = Scan(), ("--porcelain", "-z", "--no-renames", "-uall", "--ignored=matching")
    for entry in git.fields("status", *options, "--ignore-submodules=none"):
        # The first column compares with the user's HEAD, which is none of our business.
        state, path = entry[1], entry[3:].rstrip("/")
        if state == " " or is_foreign(path):
            continue
        if state == "!" or entry.endswith("/"):
            found.ignored.append(path)
        else:
            {"?": found.new, "D": found.deleted}.get(state, found.changed).append(path)
    known = {*found.ignored, *found.changed}
    found.ignored += [
        path for path in unseen if known.isdisjoint([path, *map(str, PurePosixPath(path).parents)])
    ]
    return found
