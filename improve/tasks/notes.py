"""The line that improve keeps in each task's notes in tasks.json.

A plan may travel without our records, so two forms of this line are part of the file's format,
and are read back: "done in COMMIT" and "blocked, because it depends on TASK".
"""

import re
from collections.abc import Iterable, Sequence

from improve.tasks.schema import PlannedTask
from improve.text import listing, one_line

_OURS = "improve: "  # starts each line that we wrote, and will replace
_WAITING = "blocked, because it depends on "
_DONE_WITH_A_CHANGE = re.compile(
    rf"^{_OURS}done in ([0-9a-f]{{12}}):(?!.* Changed: nothing\.$)", re.MULTILINE
)


def ours(lines: Iterable[str]) -> list[str]:
    """List the notes that improve wrote, without the prefix that marks them."""
    return [line.removeprefix(_OURS) for line in lines if line.startswith(_OURS)]


def theirs(task: PlannedTask) -> list[str]:
    """List the lines that a person wrote."""
    return [line for line in task.note_lines if not line.startswith(_OURS)]


def replaced(task: PlannedTask, note: str) -> list[str]:
    """Return a task's lines with `note`, unless it is empty, in place of our earlier one."""
    return [*theirs(task), _OURS + note] if note else theirs(task)


def done(commit: str, how: str, paths: Sequence[str]) -> str:
    changed = listing(paths, 12) or "nothing"
    return f"done in {commit[:12]}: {one_line(how)}. Changed: {changed}."


def commit_of(task: PlannedTask) -> str | None:
    """Return the abbreviated commit that did a task, unless it changed nothing."""
    found = _DONE_WITH_A_CHANGE.search("\n".join(task.notes))
    return found[1] if found else None


def waiting_for(other: str) -> str:
    return f"{_WAITING}{other}."


def is_waiting(task: PlannedTask) -> bool:
    """Tell whether a task was blocked only because of another."""
    return any(note.startswith(_WAITING) for note in ours(task.note_lines))
