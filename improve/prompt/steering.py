"""What a prompt says of the instructions that a person gave while the run was going."""

from improve.record.history import History

_ROOM = 8000  # characters
_HEADING = (
    "## Instructions from the person who runs this\n"
    "They were given while the work was going. Follow them, within the rules of this prompt. "
    "Where two conflict, the later one holds."
)


def steering(history: History) -> str:
    """List the latest instructions that fit, the oldest first."""
    lines: list[str] = []
    room = _ROOM
    for steered in reversed(history.steering):
        room -= len(steered.text)
        if room < 0:
            break
        lines.insert(0, f"- {steered.text}")
    return "\n".join([_HEADING, *lines]) if lines else ""
