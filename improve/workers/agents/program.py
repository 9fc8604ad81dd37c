"""Describes an agent program: how it is started, and how its output is read."""

import json
import os
import re
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from improve.process import Site
from improve.recipe.worker import WorkerSpec
from improve.workers.base import Job
from improve.workers.prices import Tokens

ENV_FILES = (".env", ".env.*")


@dataclass(frozen=True)
class AgentCall:
    """What one call of an agent program is asked to do, and where."""

    spec: WorkerSpec
    site: Site
    root: Path
    prompt: str
    instructions: str  # the project's
    budget: float | None
    job: Job | None  # None for a question, when nothing may be changed

    @property
    def message(self) -> str:
        """The prompt with the instructions, for a program that has no other place for them."""
        return "\n\n".join(part for part in (self.instructions, self.prompt) if part)

    @property
    def in_a_subfolder(self) -> bool:
        return self.site.folder != self.root

    def may_edit(self, path: str) -> bool:
        return self.job is not None and self.job.scope.allows(path)

    def write_file(self, name: str, text: str) -> str:
        """Write a file for the program to read, outside the workspace, and return its path."""
        path = self.site.scratch / name
        path.write_text(text, encoding="utf-8", errors="replace")
        return str(path)


@dataclass(frozen=True)
class Launch:
    """How to start the program for one call."""

    arguments: Sequence[str]  # the recipe's `args` follow these
    stdin: str
    env: Mapping[str, str] = field(default_factory=dict)
    # Files that the program makes. They are deleted, unless they were there before.
    leftovers: Sequence[Path] = ()


@dataclass(frozen=True)
class AgentOutput:
    """What a program's output says."""

    text: str | None = None  # the model's last reply; None if there is no result at all
    error: str | None = None  # why it stopped early
    status: int | None = None  # of the request that stopped it
    response: str = ""  # the server's own answer to that request, if the program passes it on
    tokens: Sequence[Tokens] | None = None  # empty if no request was answered; None if unknown
    cost: float | None = None  # by the program's own prices
    note: str = ""


@dataclass(frozen=True)
class Program:
    """What sets one agent program apart, beyond its row in the table of back ends."""

    title: str  # its name in messages
    install: str  # a command
    update: str  # a command
    log_in: str  # advice, to which the row's key variable is added
    launch: Callable[[AgentCall], Launch]
    read: Callable[[str, str], AgentOutput]  # from standard output and standard error
    prices_all_models: bool = False
    exits_with_status: bool = False  # modulo 256, so that a 401 looks like a signal
    stop_signal: int = signal.SIGTERM


def tracked_files(site: Site) -> list[str]:
    """The files that git tracks in the site's folder and below it, from that folder."""
    # In a folder of its own, because the site's `stdout` file is for the agent's output.
    site = replace(site, scratch=site.scratch / "listing")
    site.run(["git", "ls-files", "-z"], 60, split=True)
    paths = os.fsdecode(site.stdout.read_bytes()).split("\0")
    return [path for path in paths if path]


def json_lines(stdout: str) -> list[dict[str, Any]]:
    """The JSON objects among the lines, and those in a line that is an array."""
    objects = []
    for line in stdout.split("\n"):
        try:
            value = json.loads(line)
        except ValueError:
            continue
        items = value if isinstance(value, list) else [value]
        objects += [item for item in items if isinstance(item, dict)]
    return objects


def of_type(events: Sequence[dict[str, Any]], *types: str) -> list[dict[str, Any]]:
    return [event for event in events if event.get("type") in types]


def status_by_words(statuses: Mapping[str, int], error: str, flags: int = 0) -> int | None:
    """The HTTP status of the first pattern that matches, for a program that gives no status."""
    for pattern, status in statuses.items():
        if re.search(pattern, error, flags):
            return status
    return None


def dig(data: Any, *keys: str) -> Any:
    """A nested value, or None. These formats change between versions."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def amount(data: Any, *keys: str) -> int:
    """A nested whole number, or 0."""
    value = dig(data, *keys)
    return value if isinstance(value, int) else 0
