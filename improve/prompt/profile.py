"""The profile of the best commit: where it is stored, and what a prompt shows of it."""

from improve import secrets
from improve.prompt.sections import quoted
from improve.record.journal import Journal

_FILE = "profile.txt"
_MOST_LINES = 80  # from the top, where profilers put what takes the most
_LONGEST = 8_000  # characters


def store_profile(journal: Journal, output: str) -> None:
    journal.attach(journal.history.best.iteration, _FILE, _heading(journal) + output)


def stored_profile(journal: Journal) -> str | None:
    """Give what the recipe's command printed at best, or None if it has not run there."""
    text = journal.attachment(journal.history.best.iteration, _FILE)
    heading = _heading(journal)
    return text.removeprefix(heading) if text.startswith(heading) else None


def hot_spots(journal: Journal) -> str:
    if not journal.history.recipe.profile:
        return ""
    lines = (stored_profile(journal) or "").strip("\n").split("\n")
    return quoted("Profile of the best commit", "\n".join(lines[:_MOST_LINES])[:_LONGEST], _LONGEST)


def _heading(journal: Journal) -> str:
    """It tells the output from that of another command, which a resumed run may have had."""
    return secrets.redact(f"$ {journal.history.recipe.profile}\n")
