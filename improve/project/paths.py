"""Matches paths to globs, and names many files briefly."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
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
    mixed = with_folders(set(everything).difference(chosen))
    names = set()
    for path in chosen:
        name = path
        while (folder := posixpath.dirname(name)) and folder not in mixed:
            name = folder
        names.add(name)
    return sorted(names)


def with_folders(paths: Iterable[str]) -> set[str]:
    """Give these paths, and every folder above one of them."""
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = posixpath.dirname(path)
    return found


def is_within(path: str, place: str) -> bool:
    """Say whether a path is this file, or lies in this folder."""
    return place == "." or path == place or path.startswith(f"{place}/")


def as_pattern(path: str) -> str:
    """Write the gitignore pattern that matches one file or folder, and nothing else."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)
