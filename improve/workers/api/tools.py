"""The tools of an API worker. Each one's docstring and fields are what the model is told."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import regex
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from improve import secrets
from improve.text import clip, one_line
from improve.workers.api.chat import ChatToolCall, ChatToolResult, encodable
from improve.workers.api.files import ToolRefused, WorkspaceFiles
from improve.workers.api.requests import Clock
from improve.workers.base import CHECK_COMMAND, SHOW_COMMAND, Job

SEARCH_SECONDS = 10.0
_LONGEST_RESULT = 20_000  # characters
_LONGEST_LINE = 2_000


class ChatTool(BaseModel):
    """A tool that a model can call. An instance holds the arguments of one call."""

    model_config = ConfigDict(extra="forbid")

    def use(self, box: "Toolbox") -> str:
        raise NotImplementedError


class ListTool(ChatTool):
    """List the files in a folder and below it, the shallowest first."""

    path: str = "."

    def use(self, box: "Toolbox") -> str:
        names = map(box.files.name, box.files.below(self.path))
        return _bounded(names, 300, "List a folder further down")


class SearchTool(ChatTool):
    """Find the lines that match a regular expression, in a file or below a folder."""

    pattern: str = Field(max_length=1000)
    path: str = "."

    def use(self, box: "Toolbox") -> str:
        try:
            return _bounded(self._matches(box), 100, "Narrow the pattern or the path")
        except regex.error as error:
            raise ToolRefused(f"the pattern is invalid: {error}") from None
        except TimeoutError:
            raise ToolRefused(
                "the search took too long. Simplify the pattern or narrow the path"
            ) from None

    def _matches(self, box: "Toolbox") -> Iterator[str]:
        pattern = regex.compile(self.pattern)
        end = time.monotonic() + min(SEARCH_SECONDS, box.clock.left())
        for path in box.files.below(self.path):
            try:
                lines = _lines(box.files.text(path))
            except (ToolRefused, OSError):
                continue
            for number, line in enumerate(lines, 1):
                left = end - time.monotonic()
                if left <= 0:
                    raise TimeoutError
                if pattern.search(line, timeout=left):
                    yield f"{box.files.name(path)}:{number}: {line[:300]}"


class ReadTool(ChatTool):
    """Read a text file. Each line is shown after its number and a tab."""

    path: str
    start: int = Field(1, ge=1, description="The first line to show.")
    lines: int = Field(500, ge=1, description="The most lines to show.")

    def use(self, box: "Toolbox") -> str:
        lines = _lines(box.files.text(box.files.readable(self.path)))
        numbered = enumerate(lines[self.start - 1 :], self.start)
        shown = (f"{number}\t{line}" for number, line in numbered)
        return _bounded(shown, self.lines, f"The file has {len(lines)} lines; read on with start")


class EditTool(ChatTool):
    """Replace one piece of text in a file."""

    path: str
    old: str = Field(
        min_length=1, description="Exact text that occurs once in the file, without line numbers."
    )
    new: str

    def use(self, box: "Toolbox") -> str:
        path = box.files.editable(self.path)
        text = box.files.exact_text(path)
        old, new = self.old, self.new
        # The model cannot know of carriage returns, because `read` hides them.
        only_crlf = text.count("\r\n") == text.count("\n")
        if "\r\n" in text and (only_crlf or old not in text):
            old, new = _with_crlf(old), _with_crlf(new)
        found = text.count(old)
        if found != 1:
            raise ToolRefused(f"old occurs {found} times in {self.path}, and must occur once")
        box.files.write(path, text.replace(old, new))
        return "Edited."


class WriteTool(ChatTool):
    """Create a file, or replace all that is in one."""

    path: str
    text: str

    def use(self, box: "Toolbox") -> str:
        box.files.write(box.files.editable(self.path), self.text)
        return "Written."


class DeleteTool(ChatTool):
    """Delete a file."""

    path: str

    def use(self, box: "Toolbox") -> str:
        box.files.delete([self.path])
        return "Deleted."


class RenameTool(ChatTool):
    """Give a file another name or folder."""

    old: str
    new: str

    def use(self, box: "Toolbox") -> str:
        box.files.rename(self.old, self.new)
        return "Renamed."


class CheckTool(ChatTool):
    """Run improve-check: learn whether the runner would keep the files as they are now, and why."""

    tests: list[str] = Field(
        default_factory=list,
        max_length=100,
        description="Test files, folders or names. With any, only those tests are run.",
    )

    def use(self, box: "Toolbox") -> str:
        assert box.job
        tests = [one_line(test, 500) for test in self.tests]
        ended, output = box.job.run_command(CHECK_COMMAND, tests, box.clock.left())
        output = output.strip()
        return f"{output}\n[It {ended}.]" if ended.abnormal else output


class ShowTool(ChatTool):
    """Read the patch of an earlier attempt of this run, even if it was reverted."""

    attempt: int = Field(ge=1, description="Its number.")
    start: int = Field(1, ge=1, description="The first line to show.")

    def use(self, box: "Toolbox") -> str:
        assert box.job
        _, output = box.job.run_command(SHOW_COMMAND, [str(self.attempt)], box.clock.left())
        lines = _lines(output)
        rest = lines[self.start - 1 :]
        return _bounded(rest, 500, f"The patch has {len(lines)} lines; read on with start")


# By the names that the model sees.
_READING: dict[str, type[ChatTool]] = {"list": ListTool, "search": SearchTool, "read": ReadTool}
_EDITING: dict[str, type[ChatTool]] = {
    "edit": EditTool,
    "write": WriteTool,
    "delete": DeleteTool,
    "rename": RenameTool,
    "check": CheckTool,
    "show": ShowTool,
}


@dataclass(frozen=True)
class Toolbox:
    """Describes the tools of one call to the model, and runs those that it asks for."""

    files: WorkspaceFiles
    clock: Clock
    job: Job | None = None  # without one, there are only the tools that read

    @property
    def tools(self) -> dict[str, type[ChatTool]]:
        return _READING | _EDITING if self.job else _READING

    def described(self) -> list[dict[str, Any]]:
        descriptions = []
        for name, tool in self.tools.items():
            schema = tool.model_json_schema()
            schema["title"] = name.capitalize()  # in place of our class's name
            purpose = schema.pop("description")
            descriptions.append({"name": name, "description": purpose, "parameters": schema})
        return descriptions

    def run(self, call: ChatToolCall) -> ChatToolResult:
        """Run a call. An error that the model can mend becomes its result."""
        tool = None
        failed = False
        try:
            tool = self._parse(call)
            text = tool.use(self)
        except (ToolRefused, OSError, ValueError, RecursionError) as error:
            if isinstance(tool, CheckTool):  # such as a full disk, which is not the model's to mend
                raise
            text = f"Error: {getattr(error, 'strerror', None) or error}."
            failed = True
        text = encodable(clip(secrets.redact(text), _LONGEST_RESULT + 200))
        return ChatToolResult(call.id, text or "(nothing)", failed, malformed=tool is None)

    def _parse(self, call: ChatToolCall) -> ChatTool:
        if call.tool not in self.tools:
            raise ToolRefused(
                f"there is no tool named {one_line(call.tool, 50)}. "
                f"The tools are {', '.join(self.tools)}"
            )
        if call.arguments is None:
            raise ToolRefused("the arguments are not a JSON object")
        given = {name: value for name, value in call.arguments.items() if value is not None}
        try:
            return self.tools[call.tool].model_validate(given)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                argument = ".".join(map(str, problem["loc"]))
                problems.append(f"{argument}: {problem['msg']}")
            raise ToolRefused("; ".join(problems)) from None


def _with_crlf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def _lines(text: str) -> list[str]:
    """Split text into lines, with secrets masked.

    Masking comes first, or a cut could go through a secret and a search could spell one out.
    """
    if not text:
        return []
    masked = secrets.redact(text).replace("\r\n", "\n")
    return masked.removesuffix("\n").split("\n")


def _bounded(lines: Iterable[str], most: int, advice: str) -> str:
    """Join as many lines as fit. If more remain, end with the advice."""
    shown: list[str] = []
    size = 0
    for line in lines:
        if len(line) > _LONGEST_LINE:
            line = f"{line[:_LONGEST_LINE]} [... the rest of the line is left out]"
        size += len(line) + 1
        if len(shown) == most or size > _LONGEST_RESULT:
            shown.append(f"[There is more. {advice}.]")
            break
        shown.append(line)
    return "\n".join(shown)
