"""Shows a shell command in a prompt's list, so that a worker can paste it."""

from improve.text import clip


def to_paste(command: str, longest: int) -> str:
    """Give what follows a colon. A script is put in a subshell, since it may `exit` or `cd`."""
    command = clip(command.strip(), longest)
    if "\n" not in command:
        return f" {command}"
    return f"\n````sh\n(\n{command}\n)\n````"  # indented, a here-document would not end
