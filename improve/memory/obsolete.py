"""Tells which stored lessons no longer hold, and what an earlier release called a lesson."""

from __future__ import annotations

import os

# Earlier releases learned these. The agent's own tools say the same in their errors.
_TAUGHT_BY_TOOLS = ("error:unread", "error:stale", "error:ambiguous", "error:large")


def is_obsolete(key: str, root: str) -> bool:
    """Say whether the agent's tools teach this lesson, or it is wrong about a path or a flag."""
    if key.startswith("path:"):
        guess, _, meant = key.removeprefix("path:").partition(" ")
        guess_exists = os.path.lexists(os.path.join(root, guess))
        return guess_exists or not os.path.lexists(os.path.join(root, meant))
    return key in _TAUGHT_BY_TOOLS or _lacks_its_subcommand(key)


def _lacks_its_subcommand(key: str) -> bool:
    """Such as "`git` does not take `--stat`", which is untrue of most of git."""
    program, _, option = key.removeprefix("error:").partition(" ")
    if not key.startswith("error:") or not option.startswith("-"):
        return False
    from improve.memory.mistakes.options import SUBCOMMANDS  # late, as few stores have one

    return program in SUBCOMMANDS


def former_key(key: str, text: str) -> str | None:
    """The key that a lesson had without a flag's subcommand, or with only a folder's last name."""
    words = key.split()
    if len(words) > 2 and text.endswith(f"` does not take `{words[-1]}` here"):
        return f"{words[0]} {words[-1]}"
    if len(words) == 2 and text.endswith(f"` in the folder `{words[1]}`"):
        return f"{words[0]} {os.path.basename(words[1].rstrip('/'))}/"
    return None
