"""Finds how a folder differs from its index, in a quick way or in a sure one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from improve.git.command import Git

_FEW = 100  # paths; with more than this, a whole status is as quick as dealing with each


@dataclass
class Scan:
    """The paths in which a folder differs from its index."""

    changed: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    # With nested repositories, pipes and all else that git cannot record.
    ignored: list[str] = field(default_factory=list)
    refusal: str | None = None  # why these changes must not be kept
    has_empty_folder: bool = False

    @property
    def tracked(self) -> list[str]:
        return self.changed + self.deleted


def touched_files(git: Git) -> dict[str, str]:
    """Map each tracked path whose size or times have changed to git's letter for it.

    Its content may be the same.
    """
    fields = git.fields(
        "diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=none"
    )
    return dict(zip(fields[1::2], fields[::2], strict=True))


def quick_scan(
    git: Git, touched: dict[str, str], untracked: list[str], is_foreign: Callable[[str], bool]
) -> Scan | None:
    """Make a scan from paths that we know, so that git need not read every folder.

    Returns None if it takes a full scan to tell.
    """
    if len(touched) + len(untracked) > _FEW:
        return None
    if untracked:
        not_ignored = git.fields(
            "ls-files", "-z", "--others", "--exclude-standard", "--", *untracked
        )
        if set(not_ignored) != set(untracked):
            return None
    scan = Scan(new=sorted(untracked))
    for path, state in touched.items():
        if is_foreign(path):
            continue
        if state == "D":
            scan.deleted.append(path)
        else:
            scan.changed.append(path)
    return scan


def full_scan(git: Git, invisible: list[str], is_foreign: Callable[[str], bool]) -> Scan:
    """Make a scan from `git status`, and from the paths that are `invisible` to it."""
    scan = Scan()
    everything = ("-uall", "--ignored=matching", "--ignore-submodules=none")
    for entry in git.fields("status", "--porcelain", "-z", "--no-renames", *everything):
        # The first column compares with the user's HEAD, which is none of our business.
        state, path = entry[1], entry[3:].rstrip("/")
        if state == " " or is_foreign(path):
            continue
        if state == "!" or entry.endswith("/"):
            scan.ignored.append(path)
        elif state == "?":
            scan.new.append(path)
        elif state == "D":
            scan.deleted.append(path)
        else:
            scan.changed.append(path)
    listed = {*scan.ignored, *scan.changed}
    for path in invisible:
        parents = map(str, PurePosixPath(path).parents)
        if path not in listed and listed.isdisjoint(parents):
            scan.ignored.append(path)
    return scan
