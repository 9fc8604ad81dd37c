"""A job, the tool that does it, and what the project adds to that tool's recipe."""

from dataclasses import dataclass, field
from typing import Any

from improve.project.arguments import Arguments, arguments_of
from improve.project.calls import Call
from improve.project.facts import Project
from improve.project.languages import ProjectLanguage
from improve.project.programs import name_of
from improve.project.tools import FoundTool

# Each job, with the kind of tool that it needs.
JOBS = {
    "coverage": "test runner",
    "lint": "linter",
    "types": "type checker",
    "tests": "test runner",
}
CHECKING = ("lint", "types")


@dataclass(frozen=True)
class Assignment:
    """The tool that is to do a job in a project."""

    job: str
    project: Project
    language: ProjectLanguage
    tool: FoundTool
    call: Call | None  # of the project's own, whose arguments are taken over

    @property
    def program(self) -> str:
        """The words that start the tool: the project's, where the preset knows several."""
        detection = self.tool.detection
        if self.call is None:
            return detection.program
        program, *subcommand = self.call.words[: detection.program_size(self.call)]
        return " ".join([name_of(program).removesuffix(".js"), *subcommand])

    @property
    def arguments(self) -> Arguments:
        return arguments_of(self.call, self.tool.detection, self.project.folder)

    def values(self, arguments: Arguments | None = None) -> dict[str, str]:
        """Give the values of the placeholders that every preset may use."""
        arguments = arguments or self.arguments
        return {
            "program": self.program,
            "arguments": str(arguments),
            "options": str(arguments.options()),
        }


@dataclass
class Fitted:
    """What one project adds to a tool's recipe."""

    values: dict[str, str]  # shell text for each placeholder in the command
    keys: dict[str, Any] = field(default_factory=dict)  # of the recipe
    tests: list[str] = field(default_factory=list)  # patterns for test files, beside the usual ones
    not_counted: list[str] = field(default_factory=list)  # patterns, for the coverage report
    variables: dict[str, str] = field(default_factory=dict)
    before: list[str] = field(default_factory=list)  # commands that must succeed first
    too_new: list[str] = field(default_factory=list)  # options that the tool's version lacks
    notes: list[str] = field(default_factory=list)
