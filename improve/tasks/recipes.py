"""From a task, as a person states it, to the recipe that the loop runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from improve.errors import UsageError
from improve.git.repository import Repository
from improve.recipe.load import Loaded, validate
from improve.recipe.schema import Recipe
from improve.recipe.task import DEFAULT_ITERATIONS, FIXED_KEYS, Task, TaskRecipe
from improve.recipe.worker import FIXERS
from improve.runs.options import Options
from improve.tasks import skill_files
from improve.tasks.plan_file import OURS
from improve.tasks.schema import Plan, PlannedTask
from improve.text import one_line

MOST_TEXT = 40_000
_LENT_KEYS = ("setup", "copy", "env", "judge", "allow")


def task_recipe(
    name: str,
    task: Task,
    criteria: Sequence[str],
    checks: Sequence[str],
    options: Options,
    **keys: Any,
) -> Recipe:
    guards = [
        *({"run": check} for check in checks),
        *({"judge": criterion} for criterion in criteria),
    ]
    data = {
        "name": name,
        "task": task.model_dump(),
        "guards": guards,
        "max_iterations": DEFAULT_ITERATIONS,
    }
    recipe = options.applied_to(validate(data | keys | FIXED_KEYS, [], {}, TaskRecipe))
    if fixers := [spec.name for spec in recipe.worker if spec.is_fixer]:
        raise UsageError(
            f"The {fixers[0]} worker only fixes findings. A task needs an agent or --worker-command."
        )
    return recipe


def single(
    text: str,
    criteria: Sequence[str],
    checks: Sequence[str],
    skills: dict[str, str],
    options: Options,
) -> Recipe:
    for flag, values in (("TEXT", [text]), ("--criterion", criteria), ("--check", checks)):
        if not all(one_line(value) for value in values):
            raise UsageError(f"{flag} is empty. Give it some text.")
        if sum(map(len, values)) > MOST_TEXT:
            raise UsageError(
                f"{flag} may have {MOST_TEXT:,} characters. Put the rest in a file, and refer to that."
            )
    title = one_line(text)
    task = Task(title=title, description="" if title == text.strip() else text, skills=skills)
    return task_recipe("task", task, criteria or [text], checks, options)


def judged_recipe(
    task: PlannedTask,
    plan: Plan,
    repository: Repository,
    options: Options,
    lender: Recipe | None = None,
) -> Recipe:
    """For a planned task's checks and criteria. `lender` is its own recipe, whose result they are to judge."""
    keys = {
        key: value
        for key, value in (lender.as_data() if lender else {}).items()
        if key in _LENT_KEYS
    }
    keys["allow"] = [*keys.get("allow", []), *task.allow]
    told = Task(
        title=one_line(task.title),
        description=task.description,
        context=_context(task, plan),
        skills=skill_files.texts(task.skills, repository),
    )
    if lender and options.worker in FIXERS:
        options = replace(options, worker=None)
    return task_recipe(
        task.id, told, task.acceptance_criteria, task.checks, _per_task(options), **keys
    )


def metric_recipe(
    task: PlannedTask, plan: Plan, repository: Repository, options: Options
) -> Loaded:
    assert task.recipe
    loaded = _per_task(options).load(task.recipe, repository.folder)
    skills = skill_files.texts(task.skills, repository).values()
    told = [
        loaded.recipe.prompt,
        f"This is the task: {task.title}",
        task.description,
        *_context(task, plan),
        *skills,
    ]
    keys = {"prompt": "\n\n".join(filter(None, told)), "allow": [*loaded.recipe.allow, *task.allow]}
    return replace(loaded, recipe=validate(loaded.recipe.as_data() | keys, [], {}))


def _per_task(options: Options) -> Options:
    return replace(options, max_cost=None, max_time=None)


def _context(task: PlannedTask, plan: Plan) -> list[str]:
    lines = (
        [f"This is one task toward a larger goal, and the others are not yours: {plan.goal}"]
        if plan.goal
        else []
    )
    for other in (plan.by_id[name] for name in task.dependencies):
        lines.append(
            "\n".join([f"It builds on {other.id}, which is done: {other.title}", *other.note_lines])
        )
    theirs = [line for line in task.note_lines if not line.startswith(OURS)]
    return lines + (["\n".join(["Notes on this task:", *theirs])] if theirs else [])
