"""The `worker` and `judge` sections: who is called, and with which options."""

from typing import Any, Literal

from pydantic import Field, model_validator

from improve.errors import suggest
from improve.recipe.backends import BACKENDS, names_of
from improve.recipe.fields import Command, Count, Duration, Many, Mistake, Number, Section

FIXERS = names_of("fixer")
# The options that each worker takes, beyond `timeout` and `attempts`.
WORKER_OPTIONS: dict[str, set[str]] = {
    "auto": {"model"},
    **{name: set(backend.options) for name, backend in BACKENDS.items()},
}


class Prices(Section):
    """US dollars per million tokens."""

    input: Number = Field(ge=0, description="For tokens sent.")
    output: Number = Field(ge=0, description="For tokens received.")
    cache_read: Number | None = Field(
        None, ge=0, description="For tokens read from the cache. Default: as input."
    )
    cache_write: Number | None = Field(
        None, ge=0, description="For tokens written to it. Default: as input."
    )


class WorkerSpec(Section):
    """A worker or a judge: a built-in one or a shell command, with its options."""

    use: str | None = Field(
        None, description="A built-in worker.", json_schema_extra={"enum": list(WORKER_OPTIONS)}
    )
    command: Command | None = Field(
        None, description="A shell command, instead of `use`. The prompt is on stdin."
    )
    timeout: Duration = Field(1800, description="The time limit of one call.")
    attempts: Count | None = Field(None, ge=1, description="The most calls of this worker.")
    model: str | None = Field(None, description="The model, as the agent or the service names it.")
    base_url: str | None = Field(None, description="A gateway or local server to send requests to.")
    api: Literal["responses", "chat"] | None = Field(
        None,
        description="Which of OpenAI's APIs the `openai` worker speaks. "
        "Default: `responses`, and `chat` to a server that lacks it.",
    )
    max_turns: Count | None = Field(None, ge=1, description="The most model replies in one call.")
    args: Many[str] | None = Field(None, description="More arguments for the agent program.")
    prices: Prices | None = Field(
        None, description="The model's prices, where the list prices are missing or wrong."
    )
    unsafe: bool | None = Field(
        None, description="Let a fixer apply fixes that may change behaviour."
    )
    batch: bool | None = Field(
        None,
        description="Let a fixer try all rules in one attempt, and halve after a revert. "
        "Default: if the measure or a guard takes 15 seconds or more.",
    )

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"use": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> "WorkerSpec":
        if (self.use is None) == (self.command is None):
            raise ValueError("a worker has either 'use: NAME' or 'command: SHELL'")
        if self.use is not None and self.use not in WORKER_OPTIONS:
            raise ValueError(
                f"unknown worker '{self.use}'. {suggest(self.use, WORKER_OPTIONS)} "
                "Any other program can be a worker through 'command:' or --worker-command"
            )
        all_options = set().union(*WORKER_OPTIONS.values())
        own_options = WORKER_OPTIONS.get(self.name, set())
        for option in sorted(all_options - own_options):
            if getattr(self, option) is not None:
                raise Mistake(f"the {self.name} worker has no such option", option)
        return self

    @property
    def name(self) -> str:
        return self.use or "command"

    @property
    def is_fixer(self) -> bool:
        return self.use in FIXERS
