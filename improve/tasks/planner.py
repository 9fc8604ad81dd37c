"""`improve plan`: a read-only model studies the project, and proposes tasks."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from improve import secrets
from improve.errors import ImproveError, UsageError, suggest
from improve.files import write_whole
from improve.git.repository import Repository
from improve.init import detect
from improve.process import OutOfTime, Shell, interrupts
from improve.project.facts import Project
from improve.recipe.presets import own_recipes
from improve.recipe.schema import Recipe
from improve.recipe.worker import WORKER_OPTIONS
from improve.record.history import Usage
from improve.record.journal import Listener
from improve.record.run_folders import state_folder
from improve.runs.options import Options
from improve.runs.outputs import own_files
from improve.tasks import branch, plan_file, recipes, skill_files
from improve.tasks.schema import VERSION, Plan
from improve.text import one_line
from improve.workers import worker_for
from improve.workers.base import Question
from improve.workers.calling import Caller
from improve.workers.failures import NoAnswer, NoAttempt
from improve.workers.replies import objects_with
from improve.workspace.separate import clean_workspace

_SCHEMA = {
    "type": "object",
    "properties": {"tasks": {"type": "array", "items": {"type": "object"}}},
}
_MOST_QUOTED = 60_000  # characters of an unusable answer, when the planner is asked again
_PROMPT = """\
Plan the work for this goal in the project in the working folder. Read the code first. \
Change nothing.

## Goal
{goal}

## The plan
Each task goes to a fresh agent that knows only that task, and becomes one commit that \
leaves the project working.
Prefer a few tasks of one sitting each. A judge who sees only the diff and the checks' output \
decides on the criteria.

Answer with one JSON object whose only key, tasks, is a list of objects with these keys:
- id: T001, T002 and so on.
- title: a commit subject.
- description: what to do and where, with the real names of files and functions.
- acceptance_criteria: statements that a reader of the diff can call true or false.
- checks: shell commands that exit 0 when the task is done, best the project's own tests. \
They run from this folder,
  must change nothing, and may name a test file that the task will add. \
The agent may not edit a script that they run.
- dependencies: the ids of tasks that must be done first.
- priority: 1 is the most urgent.
- skills: optional, from {skills}.
- recipe: only for a task that moves a number, in place of criteria and checks: {recipes}.
"""


@dataclass
class WrittenPlan:
    """The plan that was written, what it cost, and what to tell the user."""

    plan: Plan
    usage: Usage
    notes: list[str]


def plan(goal: str, path: Path, force: bool, options: Options, listener: Listener) -> WrittenPlan:
    """Have the planner write a plan to `path`. `options` name it as they would a worker."""
    _refuse_target(path, force)
    repository = Repository(Path.cwd())
    _refuse_unknown_planner(options.worker)
    options = replace(options, worker_role="planner")
    recipe = recipes.single(goal, [], [], {}, options, text_name="GOAL")
    notes: list[str] = []
    try:
        tasks, usage = _call_planner(goal, recipe, repository, path, listener, notes)
    except NoAttempt as why:
        raise ImproveError(f"The planner was the cause. {why}") from None
    except OutOfTime:
        raise ImproveError("max_time ran out before there was a plan. Allow more time.") from None
    data = {
        "version": VERSION,
        "goal": goal,
        "branch": branch.free_name(repository, goal),
        "tasks": tasks,
    }
    text = secrets.redact(plan_file.render(data))
    if os.path.lexists(path) and not force:
        spare = state_folder(repository.folder) / path.name
        write_whole(spare, text)
        raise ImproveError(
            f"{path} appeared while the planner worked, so it is left alone. "
            f"The plan is in {spare}."
        )
    write_whole(path.resolve(), text)
    return WrittenPlan(plan_file.read(path), usage, notes)


def _refuse_target(path: Path, force: bool) -> None:
    if os.path.lexists(path) and not force:
        raise UsageError(
            f"{path} exists. Name another file with --output, or pass --force to replace it."
        )
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if path.is_dir() or not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UsageError(f"{path} cannot be written. Name another file with --output.")


def _refuse_unknown_planner(name: str | None) -> None:
    if name is not None and name not in WORKER_OPTIONS:
        raise UsageError(
            f"--planner: there is no '{name}'. {suggest(name, WORKER_OPTIONS)} "
            "Any other program can plan through --planner-command."
        )


def _call_planner(
    goal: str,
    recipe: Recipe,
    repository: Repository,
    path: Path,
    listener: Listener,
    notes: list[str],
) -> tuple[list[dict[str, Any]], Usage]:
    """Ask for tasks in a workspace of its own. What the user should know is added to `notes`."""
    deadline = time.monotonic() + recipe.max_time if recipe.max_time else None
    own = own_files(repository, path)
    listener.step("Preparing the workspace")
    head = repository.head()
    with (
        interrupts.raising(),
        clean_workspace(
            repository, recipe, "plan-0-0", own, head, lambda: Shell(deadline), notes.append
        ) as space,
    ):
        prompt = _prompt(goal, repository)
        site = space.begin_edit(space.tree.commit)
        planner = worker_for(recipe.worker[0], site.env)
        caller = Caller(planner, "planner", 0, lambda _: None, listener.step)
        question = Question(site, space.tree.root, prompt, _SCHEMA)
        tasks = _ask(caller, question, recipe.max_cost, space.repository)
    return tasks, caller.usage


def _prompt(goal: str, repository: Repository) -> str:
    folder = repository.folder
    suitable = [*own_recipes(folder), *detect.suitable(Project(folder))]
    return _PROMPT.format(
        goal=goal,
        skills=", ".join(skill_files.available(repository)),
        recipes=", ".join(suitable) or "none fits this project",
    )


def _ask(
    caller: Caller, question: Question, max_cost: float | None, repository: Repository
) -> list[dict[str, Any]]:
    """Ask for tasks, and once more if the answer cannot be used."""
    problem = reply = ""
    for _ in range(2):
        budget = round(max_cost - caller.spent, 9) if max_cost else max_cost
        if budget is not None and budget <= 0:
            break
        text = question.text
        if problem:
            quoted = reply[-_MOST_QUOTED:]
            text += f"\nAn earlier answer could not be used: {problem} It was:\n{quoted}\n"
        try:
            reply = caller.ask(replace(question, text=text, budget=budget))
            return _tasks(reply, repository)
        except (NoAnswer, UsageError, ValueError) as why:
            problem = str(why).rstrip(".") + "."
    saved = state_folder(repository.folder) / "planner-answer.txt"
    write_whole(saved, secrets.redact(reply))
    raise ImproveError(f"The planner gave no usable plan: {problem} Its last answer is in {saved}.")


def _tasks(reply: str, repository: Repository) -> list[dict[str, Any]]:
    """Read the tasks in a reply. Raises if `improve work` would refuse them."""
    answers = list(objects_with("tasks", reply))
    if not answers:
        shown = one_line(reply, 200) or "it is empty"
        raise ValueError(f"it holds no JSON object with tasks ({shown})")
    tasks = answers[-1]["tasks"]
    if isinstance(tasks, list):
        fresh = {"status": "pending", "notes": ""}  # only a person marks work as done
        tasks = [task | fresh if isinstance(task, dict) else task for task in tasks]
    parsed = plan_file.parse(plan_file.render({"tasks": tasks}), "the answer")
    for task in parsed.tasks:  # the planner may have made up a skill or a recipe
        skill_files.texts(task.skills, repository)
        if task.recipe:
            Options().load(task.recipe, repository.folder)
    return list(tasks)
