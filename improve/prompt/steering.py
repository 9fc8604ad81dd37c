"""What a prompt says of the instructions that a person gave while the run was going."""

from improve.record.history import History


def steering(history: History) -> str:
    if not history.steering:
        return ""
    lines = [f"- {steered.text}" for steered in history.steering]
    return "\n".join(["## Instructions from the person who runs this", *lines])
