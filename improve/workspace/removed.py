"""What was taken out of an attempt before it was judged."""

from dataclasses import dataclass
from typing import Literal

# Why something that a worker left is no part of its attempt.
Removal = Literal[
    "ignored",  # git ignores it, or cannot record it
    "outside_git",  # it was there before, in no commit
    "agent_state",
    "hidden_folder",  # a new one, which is probably some tool's state
    "byproduct",  # just what the recipe's commands leave
    "rewritten",  # much like what they leave, or out of scope
]


@dataclass(frozen=True)
class Removed:
    """A file or folder whose change was taken out of an attempt."""

    path: str
    why: Removal
