"""Matches paths to globs, and names many files briefly."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec, PathSpec


def glob_matcher(lines: Sequence[str]) -> Callable[[str], bool]:
    """Match paths to gitignore patterns, of which the last that matches decides.

    In git itself, `!vendor/` would not take `*.py` back. A malformed one matches nothing.
    """
    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return PathSpec(patterns).match_file


def fewest_paths(chosen: Collection[str], everything: Iterable[str]) -> list[str]:
    """Name the chosen files, with a folder in place of its files where all of them are chosen."""
    others = set(everything).difference(chosen)
    mixed = {str(folder) for path in others for folder in PurePosixPath(path).parents}
    names = set()
    for path in chosen:
        folders = [str(folder) for folder in PurePosixPath(path).parents][:-1]
        whole = [folder for folder in folders if folder not in mixed]
        names.add(whole[-1] if whole else path)
    return sorted(names)


def is_within(path: str, place: str) -> bool:
    """Say whether a path is this file, or lies in this folder."""
    return place == "." or path == place or path.startswith(f"{place}/")


def as_pattern(path: str) -> str:
    """Write the gitignore pattern that matches one file or folder, and nothing else."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)
