"""The profile of the best commit: where it is stored, and what a prompt shows of it."""

from improve import secrets
from improve.measure.profile import LONGEST_PROFILE
from improve.prompt.sections import quoted
from improve.record.journal import Journal

_FILE = "profile.txt"


def store_profile(journal: Journal, output: str) -> None:
    """An empty one records that the command was run, and gave nothing."""
    journal.attach(_row_of_best(journal), _FILE, _heading(journal) + output)


def stored_profile(journal: Journal) -> str | None:
    """Give what the recipe's command printed at best, or None if it has not run there."""
    return _stored_with(_row_of_best(journal), journal)


def has_given_nothing_before(journal: Journal) -> bool:
    rows = journal.history.iterations
    return any(_stored_with(row.iteration, journal) == "" for row in rows)


def hot_spots(journal: Journal) -> str:
    if not journal.history.recipe.profile:
        return ""
    return quoted("Profile of the best commit", stored_profile(journal) or "", LONGEST_PROFILE)


def _row_of_best(journal: Journal) -> int:
    """Find the first row with the best commit. A run of the whole suite gives it another."""
    history = journal.history
    return next(it.iteration for it in history.iterations if it.commit == history.best.commit)


def _stored_with(iteration: int, journal: Journal) -> str | None:
    text = journal.attachment(iteration, _FILE)
    heading = _heading(journal)
    return text.removeprefix(heading) if text.startswith(heading) else None


def _heading(journal: Journal) -> str:
    """It tells the output from that of another command, which a resumed run may have had."""
    return secrets.redact(f"$ {journal.history.recipe.profile}\n")
