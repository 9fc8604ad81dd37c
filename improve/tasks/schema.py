"""What tasks.json holds. Unknown fields are the user's: ignored here, and kept in the file."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from improve.recipe.fields import Command, Many, Number
from improve.recipe.schema import Check

VERSION = 1
MOST_TASKS = 500
Status = Literal["pending", "done", "blocked"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40_000)]
Id = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w.-]{0,59}$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: item for key, item in value.items() if item not in (None, "")}


class PlannedTask(_Part):
    """One task of a plan, as a person or the planner wrote it."""

    id: Id
    title: Text
    description: str = ""
    acceptance_criteria: Many[Text] = Field([])
    checks: Many[Command] = Field([])
    dependencies: Many[Text] = Field([])
    priority: Number | None = None
    skills: Many[Text] = Field([])
    recipe: Text | None = None
    allow: Many[Check] = Field([])
    gates: bool = False
    status: Annotated[Status, BeforeValidator(lambda word: str(word).strip().lower())] = "pending"
    notes: Many[str] = Field([])

    @model_validator(mode="after")
    def _can_be_judged(self) -> "PlannedTask":
        if not (self.has_checks_or_criteria or self.recipe):
            raise ValueError(
                "nothing says when it is done. Give it acceptance_criteria, checks or a recipe"
            )
        return self

    @property
    def has_checks_or_criteria(self) -> bool:
        return bool(self.checks or self.acceptance_criteria)

    @property
    def note_lines(self) -> list[str]:
        return [line for note in self.notes for line in note.splitlines()]


class Plan(_Part):
    """A goal, its tasks, and the branch that their work goes on."""

    goal: str = ""
    branch: Text | None = None
    tasks: list[PlannedTask] = Field(min_length=1, max_length=MOST_TASKS)

    @property
    def by_id(self) -> dict[str, PlannedTask]:
        return {task.id: task for task in self.tasks}

    def with_status(self, *statuses: Status) -> list[PlannedTask]:
        return [task for task in self.tasks if task.status in statuses]
