"""A task, for the loop: a recipe whose one metric, `done`, comes from commands and a judge."""

from typing import Any, ClassVar

from pydantic import Field

from improve.recipe.fields import Section
from improve.recipe.schema import Kind, Recipe

METRIC = "done"
DEFAULT_ITERATIONS = 3
FIXED_KEYS: dict[str, Any] = {
    "goal": f"{METRIC} >= 1",
    # This is never run. It only lends the check commands its timeout.
    "measure": {"command": "true", "patterns": {METRIC: "(never read)"}},
    "tolerate": 1_000_000,  # partial work is always built on
}


class Task(Section):
    """What the worker is told, beyond the checks and criteria. Those are the recipe's guards."""

    title: str
    description: str = ""
    context: list[str] = Field([])  # the plan's goal, and the notes of the tasks that matter here
    skills: dict[str, str] = Field({})


class TaskRecipe(Recipe):
    """A recipe whose guards are a task's check commands and criteria."""

    kind: ClassVar[Kind] = "task"
    guard_noun: ClassVar[str] = "check"
    is_one_off: ClassVar[bool] = True
    guards_hold_at_baseline: ClassVar[bool] = False

    task: Task

    @property
    def objective(self) -> str:
        return self.task.title

    @property
    def subject(self) -> str:
        return self.task.title

    @property
    def label(self) -> str:
        return f"task {self.task.title}"

    def success(self, attempts: int) -> str:
        return "The task is done."

    @property
    def commands(self) -> list[str]:
        return [guard.run for guard in self.guards if guard.run]

    @property
    def all_commands(self) -> list[str]:
        """With the gates', whose settings are protected too."""
        return [guard.command for guard in self.guards if guard.command]


def stored_recipe(data: dict[str, Any]) -> Recipe:
    return (TaskRecipe if "task" in data else Recipe).model_validate(data)
