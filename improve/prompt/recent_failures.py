"""What went wrong in the latest runs of the same recipe or task, read from their journals."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from improve.decide import CHANCE, TOO_SMALL
from improve.errors import ImproveError
from improve.prompt.worker_notes import notes_of
from improve.recipe.schema import Recipe
from improve.record.events import Iteration
from improve.record.history import History
from improve.record.journal import Journal
from improve.record.outdated import RecipeChange
from improve.record.run_folders import runs, started_in
from improve.text import one_line

_MOST_RUNS = 3
_MOST_LINES = 8


def latest_runs(folder: Path, recipe: Recipe, stem: str) -> list[History]:
    """Read the last few runs of the same work, the latest first. Their ids start with `stem`."""
    return list(islice(_earlier_runs(folder, recipe, stem), _MOST_RUNS))


def recent_failures(earlier: list[History], recipe: Recipe, narrowed: Sequence[str]) -> list[str]:
    """List each failure that this recipe would cause again once, the latest last.

    `narrowed` is the new run's --scope.
    """
    lines: dict[str, str] = {}
    for history in earlier:
        if recipe.is_one_off and history.ended and history.ended.stop == "goal":
            break  # the failures before that were overcome
        change = RecipeChange(history.recipe, recipe, history.started.narrowed, narrowed)
        for failure, line in _failures(history, change):
            lines.setdefault(failure, line)
        if len(lines) >= _MOST_LINES:
            break
    return list(reversed(lines.values()))[-_MOST_LINES:]


def earlier_notes(
    earlier: list[History], recipe: Recipe, narrowed: Sequence[str]
) -> tuple[list[str], list[str]]:
    """List the notes that the recipe's latest run has handed on, and the outdated among them."""
    if not earlier:
        return [], []
    latest = earlier[0]
    notes = notes_of(latest)
    change = RecipeChange(latest.recipe, recipe, latest.started.narrowed, narrowed)
    if change.measures_or_allows_otherwise:
        return notes, notes
    return notes, [note for note in notes if note in latest.started.outdated_notes]


def _earlier_runs(folder: Path, recipe: Recipe, stem: str) -> Iterator[History]:
    """Read the runs of the same work, the latest first, and no more of them than are asked for."""
    for place in reversed(runs(folder, f"{stem}-*")):
        if started_in(place) != folder:
            continue
        try:
            earlier = Journal.read_recipe(place)
            if (earlier.name, earlier.subject) != (recipe.name, recipe.subject):
                continue
            history = Journal.read(place).history
        except (ImproveError, OSError):
            continue  # a damaged journal is no reason to refuse a new run
        if history.attempts:
            yield history


def _failures(history: History, change: RecipeChange) -> Iterator[tuple[str, str]]:
    """Yield each failure, the latest first, with its line for the prompt."""
    ended = history.ended
    if ended and ended.stop == "unconfirmed" and not change.outdates_cause(None):
        yield ended.reason, one_line(ended.reason, 600)
    for attempt in map(history.as_it_ended, reversed(history.workers_attempts)):
        if attempt.cause in (CHANCE, TOO_SMALL):
            continue  # nothing is known to have been wrong with it
        has_failed = attempt.verdict != "keep" and (attempt.commit or attempt.outcome == "failed")
        if has_failed and not change.outdates(attempt):
            why = f"{attempt.outcome}: {_reason(attempt)}"
            line = f"{attempt.timestamp[:10]}, {one_line(attempt.action, 100)}: {why}"
            yield f"{attempt.action}: {why}", one_line(line, 600)


def _reason(attempt: Iteration) -> str:
    criteria = attempt.judgment.criteria if attempt.judgment else []
    if unmet := [item.criterion for item in criteria if not item.met]:
        return f"{attempt.reason} Not met: {'; '.join(unmet)}"
    return attempt.reason
