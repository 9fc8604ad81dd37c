"""A task as the loop sees it: a recipe whose one metric, `done`, is given by check commands and a judge."""

from typing import Any, ClassVar

from pydantic import Field

from improve.recipe.fields import Section
from improve.recipe.schema import Kind, Recipe

METRIC = "done"
DEFAULT_ITERATIONS = 3
FIXED_KEYS: dict[str, Any] = {
    "goal": f"{METRIC} >= 1",
    "measure": {
        "command": "true",
        "patterns": {METRIC: "(never read)"},
    },  # it only lends the checks its timeout
    "tolerate": 1_000_000,  # partial work is always built on
}


class Task(Section):
    """What the worker is told, beyond the checks and criteria. Those are the recipe's guards."""

    title: str
    description: str = ""
    context: list[str] = Field(
        []
    )  # the plan's goal, and notes of this task and of those that it depends on
    skills: dict[str, str] = Field({})


class TaskRecipe(Recipe):
    kind: ClassVar[Kind] = "task"
    guard_noun: ClassVar[str] = "check"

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


def stored_recipe(data: dict[str, Any]) -> Recipe:
    return (TaskRecipe if "task" in data else Recipe).model_validate(data)
