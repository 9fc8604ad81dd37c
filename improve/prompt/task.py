"""What a task's worker is told. As in any prompt, every part has a bound."""

from dataclasses import dataclass

from improve import secrets
from improve.checks.scope import Scope
from improve.prompt.metric import CLOSING, earlier_attempts, earlier_runs, editable, quoted
from improve.recipe.task import TaskRecipe
from improve.record.history import History
from improve.text import clip

_DESCRIPTION = 40_000
_SKILL = 20_000
_CONTEXT = 8_000
_FEEDBACK = 6_000


@dataclass(frozen=True)
class Feedback:
    baseline: str  # what the checks printed
    missing: str  # from the judgment of the work that is in the files
    failure: str  # of the last attempt, if it was reverted
    patch: str  # of that attempt


def task_prompt(
    history: History, recipe: TaskRecipe, scope: Scope, feedback: Feedback, preamble: list[str]
) -> str:
    task = recipe.task
    sections = [
        f"Do this task in this project: {task.title}",
        clip(task.description.strip(), _DESCRIPTION),
        _listed("Acceptance criteria", recipe.criteria),
        _listed("Commands that must exit 0", recipe.commands),
        "## Context\n" + clip("\n\n".join(task.context), _CONTEXT) if task.context else "",
        *(f"## How to work: {name}\n{clip(text, _SKILL)}" for name, text in task.skills.items()),
        *preamble,
        f"## What you may edit\n{editable(scope)}",
        f"## How the change is judged\n{_judging(recipe)}",
        quoted("Output of the commands before any change", feedback.baseline, _FEEDBACK)
        if not history.held
        else "",
        earlier_runs(history),
        earlier_attempts(history),
        quoted("What is still missing from the work in the files", feedback.missing, _FEEDBACK),
        quoted("Why the last attempt was reverted", feedback.failure, _FEEDBACK),
        quoted("The reverted change, which is not in the files", feedback.patch, 2 * _FEEDBACK),
        f"## When you are done\n{CLOSING}",
    ]
    return secrets.redact("\n\n".join(filter(None, sections))) + "\n"


def _listed(title: str, items: list[str]) -> str:
    return (
        clip("\n".join([f"## {title}", *(f"- {item}" for item in items)]), _DESCRIPTION)
        if items
        else ""
    )


def _judging(recipe: TaskRecipe) -> str:
    judge = "A judge holds your diff against the criteria. It sees nothing that you say, so the files must show it."
    fairly = (
        "Do not silence a tool, weaken a test, or change a script or setting that the commands use."
    )
    return "\n".join([judge] * bool(recipe.criteria) + [fairly])
