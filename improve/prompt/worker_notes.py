"""The notes that workers leave for later attempts, and for the recipe's next run."""

from improve.prompt.sections import quoted
from improve.record.history import History

_LONGEST = 6_000  # characters


def notes_of(history: History) -> list[str]:
    """List the notes that a run was given and those that it added, the latest last."""
    own = [note for attempt in history.attempts for note in attempt.worker_notes]
    return [*history.started.worker_notes, *own]


def worker_notes(history: History) -> str:
    return quoted("Notes from earlier attempts", "\n".join(notes_of(history)), _LONGEST)
