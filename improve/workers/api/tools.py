"""The tools. Each one's docstring and fields are what the model is told about it."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import regex
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from improve import secrets
from improve.process import read_tail
from improve.text import clip, one_line
from improve.workers.api.chat import Call, Result
from improve.workers.api.files import Files, Refused
from improve.workers.api.requests import Clock
from improve.workers.base import Job

SEARCH_SECONDS = 10.0
_RESULT = 20_000  # characters
_LINE = 2_000


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def use(self, box: "Toolbox") -> str:
        raise NotImplementedError


class List(Tool):
    """List the files in a folder and below it, the shallowest first."""

    path: str = "."

    def use(self, box: "Toolbox") -> str:
        return _bounded(
            map(box.files.name, box.files.below(self.path)), 300, "List a folder further down"
        )


class Search(Tool):
    """Find the lines that match a regular expression, in a file or below a folder."""

    pattern: str = Field(max_length=1000)
    path: str = "."

    def use(self, box: "Toolbox") -> str:
        try:
            return _bounded(self._matches(box), 100, "Narrow the pattern or the path")
        except regex.error as error:
            raise Refused(f"the pattern is invalid: {error}") from None
        except TimeoutError:
            raise Refused(
                "the search took too long. Simplify the pattern or narrow the path"
            ) from None

    def _matches(self, box: "Toolbox") -> Iterator[str]:
        pattern, end = (
            regex.compile(self.pattern),
            time.monotonic() + min(SEARCH_SECONDS, box.clock.left()),
        )
        for path in box.files.below(self.path):
            try:
                lines = _lines(box.files.text(path))
            except (Refused, OSError):
                continue
            for number, line in enumerate(lines, 1):
                if (left := end - time.monotonic()) <= 0:
                    raise TimeoutError
                if pattern.search(line, timeout=left):
                    yield f"{box.files.name(path)}:{number}: {line[:300]}"


class Read(Tool):
    """Read a text file. Each line is shown after its number and a tab."""

    path: str
    start: int = Field(1, ge=1, description="The first line to show.")
    lines: int = Field(500, ge=1, description="The most lines to show.")

    def use(self, box: "Toolbox") -> str:
        lines = _lines(box.files.text(box.files.readable(self.path)))
        shown = (
            f"{number}\t{line}" for number, line in enumerate(lines[self.start - 1 :], self.start)
        )
        return _bounded(shown, self.lines, f"The file has {len(lines)} lines; read on with start")


class Edit(Tool):
    """Replace one piece of text in a file."""

    path: str
    old: str = Field(
        min_length=1, description="Exact text that occurs once in the file, without line numbers."
    )
    new: str

    def use(self, box: "Toolbox") -> str:
        path, old, new = box.files.editable(self.path), self.old, self.new
        text = box.files.text(path, errors="strict")
        if "\r\n" in text and (
            old not in text or text.count("\r\n") == text.count("\n")
        ):  # read hides the CR
            old, new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
        if (found := text.count(old)) != 1:
            raise Refused(f"old occurs {found} times in {self.path}, and must occur once")
        box.files.write(path, text.replace(old, new))
        return "Edited."


class Write(Tool):
    """Create a file, or replace all that is in one."""

    path: str
    text: str

    def use(self, box: "Toolbox") -> str:
        box.files.write(box.files.editable(self.path), self.text)
        return "Written."


class Delete(Tool):
    """Delete a file."""

    path: str

    def use(self, box: "Toolbox") -> str:
        box.files.editable(self.path).unlink()
        return "Deleted."


class Check(Tool):
    """Run the measurement and the guards on the files as they are now."""

    def use(self, box: "Toolbox") -> str:
        assert box.job
        recipe, parts = box.job.recipe, []
        site = replace(
            box.job.untrusted, scratch=box.job.untrusted.scratch / "check"
        )  # its stdout is not the bill
        timeouts = dict.fromkeys(recipe.commands, recipe.measure.timeout)
        for guard in recipe.guards:
            if guard.command and guard.command != recipe.measure.command:
                timeouts[guard.command] = guard.timeout or (guard.tests or recipe.measure).timeout
        for command, timeout in timeouts.items():
            ended = site.run(command, min(timeout, box.clock.left()))
            output = "\n".join(
                line for line in _lines(read_tail(site.stdout)) if not line.startswith("PASSED ")
            )
            room = max(200, _RESULT // len(timeouts) - 600)
            parts.append(
                f"$ {clip(secrets.redact(command), 500)}\n{clip(output, room)}\n[It {ended}.]"
            )
        return "\n\n".join(parts)


@dataclass(frozen=True)
class Toolbox:
    files: Files
    clock: Clock
    job: Job | None = None  # without one, there are only the tools that read

    @property
    def tools(self) -> dict[str, type[Tool]]:
        offered: list[type[Tool]] = [
            List,
            Search,
            Read,
            *((Edit, Write, Delete, Check) if self.job else ()),
        ]
        return {tool.__name__.lower(): tool for tool in offered}

    def described(self) -> list[dict[str, Any]]:
        schemas = {name: tool.model_json_schema() for name, tool in self.tools.items()}
        return [
            {"name": name, "description": it.pop("description"), "parameters": it}
            for name, it in schemas.items()
        ]

    def run(self, call: Call) -> Result:
        tool = None
        try:
            tool = self._parse(call)
            text, failed = tool.use(self), False
        except (Refused, OSError, ValueError, RecursionError) as error:
            if isinstance(tool, Check):  # such as a full disk, which is not the model's to mend
                raise
            text, failed = f"Error: {getattr(error, 'strerror', None) or error}.", True
        text = clip(secrets.redact(text), _RESULT + 200).encode(errors="replace").decode()
        return Result(call.id, text or "(nothing)", failed, malformed=tool is None)

    def _parse(self, call: Call) -> Tool:
        if call.tool not in self.tools:
            raise Refused(
                f"there is no tool named {one_line(call.tool, 50)}. The tools are {', '.join(self.tools)}"
            )
        if call.arguments is None:
            raise Refused("the arguments are not a JSON object")
        try:
            return self.tools[call.tool].model_validate(
                {k: v for k, v in call.arguments.items() if v is not None}
            )
        except ValidationError as error:
            raise Refused(
                "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            ) from None


def _lines(text: str) -> list[str]:
    """Secrets are masked first, or a cut could go through one and a search could spell one out."""
    return secrets.redact(text).replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _bounded(lines: Iterable[str], most: int, advice: str) -> str:
    shown: list[str] = []
    size = 0
    for line in lines:
        line = (
            line if len(line) <= _LINE else f"{line[:_LINE]} [... the rest of the line is left out]"
        )
        if len(shown) == most or (size := size + len(line) + 1) > _RESULT:
            return "\n".join([*shown, f"[There is more. {advice}.]"])
        shown.append(line)
    return "\n".join(shown)
