"""Matches paths to a recipe's globs."""

from collections.abc import Callable, Sequence

from pathspec import GitIgnoreSpec, PathSpec


def glob_matcher(lines: Sequence[str]) -> Callable[[str], bool]:
    """Matches paths to gitignore patterns, of which the last that matches decides.

    In git itself, `!vendor/` would not take `*.py` back.
    """
    return PathSpec(GitIgnoreSpec.from_lines(lines).patterns).match_file
