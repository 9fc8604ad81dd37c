"""Shows a shell command in a prompt's list, so that a worker can paste it."""

from textwrap import indent

from improve.text import clip

_WITHIN_AN_ITEM = " " * 6


def to_paste(command: str, longest: int) -> str:
    """Give what follows a colon. A script is put in a subshell, since it may `exit` or `cd`."""
    command = clip(command.strip(), longest)
    if "\n" not in command:
        return f" {command}"
    return "\n" + indent(f"(\n{command}\n)", _WITHIN_AN_ITEM)
