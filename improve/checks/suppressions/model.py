"""The record of one suppression, in any language."""

from dataclasses import dataclass

WHOLE_FILE = 10**9


@dataclass(frozen=True)
class Suppression:
    """A comment or an attribute that keeps a tool from reporting on some code."""

    tool: str
    codes: frozenset[str]  # none if it silences every rule
    reach: int  # in lines, or WHOLE_FILE
    line: int
    text: str
    target: str = ""  # the code that it is attached to, which may grow
    context: bytes = b""  # the line that it is on or above, to tell it from others like it
    imports: frozenset[str] = frozenset()  # the names that the Python line under it imports
