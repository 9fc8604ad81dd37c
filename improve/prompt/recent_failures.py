"""What went wrong in the latest runs of the same recipe or task, read from their journals."""

from pathlib import Path

from improve.errors import ImproveError
from improve.recipe.schema import Recipe
from improve.recipe.task import TaskRecipe
from improve.record.history import History
from improve.record.journal import Journal, runs, started_in
from improve.text import one_line

_RUNS = 3
_MOST_LINES = 8


def failures(folder: Path, recipe: Recipe, stem: str) -> list[str]:
    """The latest last. `stem` is how the ids of this recipe's runs start."""
    lines: dict[str, str] = {}
    for history in reversed(_same_work(folder, recipe, stem)):
        if history.task and history.ended and history.ended.stop == "goal":
            lines.clear()  # those failures were overcome
            continue
        for it in history.attempts:
            if it.verdict != "keep" and (it.commit or it.outcome == "failed"):
                unmet = [
                    item.criterion
                    for item in (it.judgment.criteria if it.judgment else [])
                    if not item.met
                ]
                why = it.reason + (f" Not met: {'; '.join(unmet)}" if unmet else "")
                lines.pop(key := f"{it.action}: {it.outcome}: {why}", None)
                lines[key] = one_line(
                    f"{it.timestamp[:10]}, {one_line(it.action, 100)}: {it.outcome}: {why}", 600
                )
        if history.ended and history.ended.stop == "unconfirmed":
            lines[history.ended.reason] = one_line(history.ended.reason, 600)
    return list(lines.values())[-_MOST_LINES:]


def _same_work(folder: Path, recipe: Recipe, stem: str) -> list[History]:
    found: list[History] = []
    for place in reversed(runs(folder, f"{stem}-*")):
        try:
            history = Journal.read(place).history
        except (ImproveError, OSError):
            continue  # a damaged journal is no reason to refuse a new run
        if (
            started_in(place) == folder
            and history.attempts
            and _identity(history.recipe) == _identity(recipe)
        ):
            found.append(history)
        if len(found) == _RUNS:
            break
    return found


def _identity(recipe: Recipe) -> tuple[str, str]:
    return recipe.name, recipe.task.title if isinstance(recipe, TaskRecipe) else recipe.goal.metric
