"""The message of a commit that is kept."""

from improve import secrets
from improve.measure.reading import Reading
from improve.record.events import Iteration
from improve.record.history import History
from improve.report.escape import for_commit
from improve.text import one_line, paragraphs, quantities


def for_metric(history: History, row: Iteration, before: Reading) -> str:
    """Give the worker's summary, and each metric that moved from `before`."""
    builds_on = [f"Builds on: {for_commit(held.action, 100)}" for held in history.held_attempts]
    is_unusual = row.overruled or row.salvaged
    parts = [
        for_commit(row.action, 100) or "(no description)",
        "\n".join(_changes(history.recipe.goal.metric, before.metrics, row.metrics or {})),
        "\n".join(builds_on),
        _labelled("Note", [row.reason]) if is_unusual else "",
        _labelled("Note", row.notes),
        "\n".join([*_trailers(history, row), f"Improve-Worker: {row.worker}"]),
    ]
    return paragraphs(parts) + "\n"


def for_replayed(history: History, row: Iteration) -> str:
    """Give the same without its figures, which are not those of the commit's new place."""
    parts = [
        for_commit(row.action, 100) or "(no description)",
        _labelled("Note", row.notes),
        "\n".join([*_trailers(history, row), f"Improve-Worker: {row.worker}"]),
    ]
    return paragraphs(parts) + "\n"


def for_task(history: History, row: Iteration, before: Reading) -> str:
    """Give the task and its criteria. The worker's words stay out, since judges read the log."""
    recipe = history.recipe
    title = recipe.objective
    task_id = history.started.task
    subject = for_commit(f"{task_id}: {title}" if task_id else title, 72)
    was_cut = subject.endswith("…")
    criteria = [criterion for criterion in recipe.criteria if one_line(criterion) != title]
    notes = [row.reason, *row.notes] if row.overruled else row.notes
    trailers = _trailers(history, row)
    if task_id:
        trailers.append(f"Improve-Task: {task_id}")
    parts = [
        subject,
        for_commit(title) if was_cut else "",
        _labelled("Criterion", criteria),
        _labelled("Check", recipe.commands),
        _labelled("Note", notes),
        "\n".join(trailers),
    ]
    return secrets.redact(paragraphs(parts)) + "\n"


def _changes(goal_metric: str, before: dict[str, float], after: dict[str, float]) -> list[str]:
    others = [name for name in after if name != goal_metric and after[name] != before.get(name)]
    return [
        f"{name}: {' → '.join(quantities(name, before[name], after[name]))}"
        for name in [goal_metric, *others]
        if name in before and name in after
    ]


def _labelled(label: str, texts: list[str]) -> str:
    return "\n".join(f"{label}: {for_commit(text)}" for text in texts)


def _trailers(history: History, row: Iteration) -> list[str]:
    return [f"Improve-Run: {history.run}", f"Improve-Iteration: {row.iteration}"]
