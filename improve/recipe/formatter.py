"""A recipe's `format`: a command that lays out the files which an attempt has touched."""

from typing import Any

from pydantic import Field

from improve.recipe.fields import Command, Glob, Many, Pattern, Section
from improve.text import one_line


class Formatter(Section):
    """A command that rewrites the files that it is given."""

    command: Command = Field(
        description='It gets the files as `"$@"`, or else after its last word.'
    )
    name: str | None = Field(
        None, description="What prompts and reports call it. Default: the command."
    )
    files: Many[Glob] = Field([], description="The files that it is for. Default: all text files.")
    include: Many[Pattern] = Field(
        [], description="Patterns that a path, from the repository's root, must all match."
    )
    exclude: Many[Pattern] = Field([], description="Patterns that such a path must not match.")
    optional: bool = Field(
        False, description="Whether the run goes on without it if it cannot run at the baseline."
    )

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"command": value} if isinstance(value, str) else value

    @property
    def title(self) -> str:
        return self.name or one_line(self.command, 80)
