"""A job, the tool that does it, and what the project adds to that tool's recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from improve.project.arguments import Arguments, arguments_of, unquoted
from improve.project.calls import Call
from improve.project.facts import Project
from improve.project.languages import ProjectLanguage
from improve.project.paths import as_pattern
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
class JobRequest:
    """What a recipe asks for. Its own preset or command, if it has one, decides the tool."""

    job: str
    preset: str | None = None
    command: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)  # that its commands will have
    is_for_changed_lines: bool = False


@dataclass(frozen=True)
class Assignment:
    """The tool that is to do a job in a project."""

    job: str
    project: Project
    language: ProjectLanguage
    tool: FoundTool
    call: Call | None  # of the project's own, whose arguments are taken over
    variables: Mapping[str, str] = field(default_factory=dict)
    is_for_changed_lines: bool = False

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
        """Those of the call. If its task makes the same call for other files, those count too."""
        own = self._arguments_of(self.call)
        if not own.operands:
            return own
        left_out = self.calls_left_out
        alike = [call for call in self._others_in_task if call not in left_out]
        operands = [self._arguments_of(call).operands for call in alike]
        if not all(operands):
            return own.options()  # one of them takes everything
        more = {word: [word] for words in operands for word in words if word not in own.operands}
        return own + Arguments(list(more.values()))

    @property
    def calls_left_out(self) -> list[Call]:
        """The task's other calls of the tool, whose options do not go with those of the call."""

        def options(call: Call | None) -> set[str]:
            parts = self._arguments_of(call).options().without("--cov.*").parts
            return {unquoted("=".join(part)) for part in parts}

        return [call for call in self._others_in_task if options(call) != options(self.call)]

    @property
    def _others_in_task(self) -> list[Call]:
        if self.call is None or self.call in self.project.test_script:
            return []
        return [it for it in self.tool.calls if it.task == self.call.task and it != self.call]

    def _arguments_of(self, call: Call | None) -> Arguments:
        return arguments_of(call, self.tool.detection, self.project.folder)

    @property
    def declaring_files(self) -> list[str]:
        """Patterns for the file that the call is from. A manifest holds other things too."""
        if self.call is None or self.call.task.file in self.language.manifests:
            return []
        return [as_pattern(self.call.task.file)]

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
    variables: dict[str, str] = field(default_factory=dict)  # as shell text
    before: list[str] = field(default_factory=list)  # commands that must succeed first
    notes: list[str] = field(default_factory=list)
