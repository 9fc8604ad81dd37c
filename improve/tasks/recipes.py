"""From a task, as a person states it, to the recipe that the loop runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from improve.errors import UsageError
from improve.git.repository import Repository
from improve.project.folder import ProjectFolder
from improve.recipe.load import Loaded, validate, with_gates
from improve.recipe.schema import Recipe
from improve.recipe.task import DEFAULT_ITERATIONS, FIXED_KEYS, Task, TaskRecipe
from improve.recipe.worker import FIXERS
from improve.runs.options import Options
from improve.tasks import notes, skill_files
from improve.tasks.schema import Plan, PlannedTask
from improve.text import one_line, paragraphs

MOST_TEXT = 40_000
# What a task's checks and criteria take over from its own recipe.
_INHERITED_KEYS = ("setup", "copy", "env", "sandbox", "judge", "allow")


def task_recipe(
    name: str,
    task: Task,
    criteria: Sequence[str],
    checks: Sequence[str],
    options: Options,
    **keys: Any,
) -> Recipe:
    """Build a recipe whose guards are these checks and criteria."""
    guards = [{"run": check} for check in checks]
    guards += [{"judge": criterion} for criterion in criteria]
    data = {
        "name": name,
        "task": task.model_dump(),
        "guards": guards,
        "max_iterations": DEFAULT_ITERATIONS,
    }
    recipe = options.applied_to(validate(data | keys | FIXED_KEYS, [], {}, TaskRecipe))
    if fixers := [spec.name for spec in recipe.worker if spec.is_fixer]:
        raise UsageError(
            f"The {fixers[0]} worker only fixes findings. "
            f"A task needs an agent or --{options.worker_role}-command."
        )
    return recipe


def single(
    text: str,
    criteria: Sequence[str],
    checks: Sequence[str],
    skills: dict[str, str],
    options: Options,
    text_name: str = "TEXT",
) -> Recipe:
    """Build the recipe for `improve task`. `text_name` is what the command's help calls `text`."""
    for flag, values in ((text_name, [text]), ("--criterion", criteria), ("--check", checks)):
        if not all(one_line(value) for value in values):
            raise UsageError(f"{flag} is empty. Give it some text.")
        if sum(map(len, values)) > MOST_TEXT:
            raise UsageError(
                f"{flag} may have {MOST_TEXT:,} characters. "
                "Put the rest in a file, and refer to that."
            )
    title = one_line(text)
    task = Task(title=title, description="" if title == text.strip() else text, skills=skills)
    return task_recipe("task", task, criteria or [text], checks, options)


def judged_recipe(
    task: PlannedTask,
    plan: Plan,
    repository: Repository,
    options: Options,
    own_recipe: Recipe | None = None,
) -> Recipe:
    """Build the recipe for a planned task's checks and criteria.

    If the task names a recipe too, that is `own_recipe`, and this one judges its result.
    """
    own_keys = own_recipe.as_data() if own_recipe else {}
    keys = {key: value for key, value in own_keys.items() if key in _INHERITED_KEYS}
    keys["allow"] = [*keys.get("allow", []), *task.allow]
    told = Task(
        title=one_line(task.title),
        description=task.description,
        context=_context(task, plan),
        skills=skill_files.texts(task.skills, repository),
    )
    options = _without_budgets(options)
    if own_recipe and options.worker in FIXERS:
        options = replace(options, worker=None)
    recipe = task_recipe(task.id, told, task.acceptance_criteria, task.checks, options, **keys)
    return with_gates(recipe, ProjectFolder(repository.folder)) if task.gates else recipe


def metric_recipe(
    task: PlannedTask, plan: Plan, repository: Repository, options: Options
) -> Loaded:
    """Load the recipe that a planned task names, and add the task to its prompt."""
    assert task.recipe
    loaded = _without_budgets(options).load(task.recipe, repository.folder)
    skills = skill_files.texts(task.skills, repository).values()
    parts = [
        loaded.recipe.prompt,
        f"This is the task: {task.title}",
        task.description,
        *_context(task, plan),
        *skills,
    ]
    keys = {
        "prompt": paragraphs(parts),
        "allow": [*loaded.recipe.allow, *task.allow],
    }
    return replace(loaded, recipe=validate(loaded.recipe.as_data() | keys, [], {}))


def _without_budgets(options: Options) -> Options:
    """Drop the limits that cover the whole plan. Each run is given its share as it starts."""
    return replace(options, max_cost=None, max_time=None)


def _context(task: PlannedTask, plan: Plan) -> list[str]:
    """Write what a worker is told of the plan's goal, of earlier tasks and of a person's notes."""
    parts = []
    if plan.goal:
        parts.append(
            f"This is one task toward a larger goal, and the others are not yours: {plan.goal}"
        )
    for name in task.dependencies:
        other = plan.by_id[name]
        opening = f"It builds on {other.id}, which is done: {other.title}"
        parts.append("\n".join([opening, *other.note_lines]))
    if lines := notes.theirs(task):
        parts.append("\n".join(["Notes on this task:", *lines]))
    return parts
