"""All that tells one agent program from another: some facts, how it is started, and how its output is read."""

import json
import re
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from improve.process import Site
from improve.recipe.worker import WorkerSpec
from improve.workers.base import Job
from improve.workers.prices import Tokens

ENV_FILES = (".env", ".env.*")
UNREACHABLE = 0  # in place of an HTTP status


@dataclass(frozen=True)
class Call:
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
        return "\n\n".join(filter(None, [self.instructions, self.prompt]))

    def option(self, flag: str, value: object) -> list[str]:
        return [flag, str(value)] if value else []

    def file(self, name: str, text: str) -> str:
        """The path of a file for the program to read, outside the workspace."""
        (path := self.site.scratch / name).write_text(text, encoding="utf-8", errors="replace")
        return str(path)


@dataclass(frozen=True)
class Launch:
    arguments: Sequence[str]  # the recipe's `args` follow these
    stdin: str
    env: Mapping[str, str] = field(default_factory=dict)
    litter: Sequence[
        Path
    ] = ()  # files that the program makes, to be deleted unless they were there before


@dataclass(frozen=True)
class Report:
    """What a program's output says."""

    text: str | None = None  # the model's last reply; None if there is no result at all
    error: str | None = None  # why it stopped early
    status: int | None = None  # of the request that stopped it
    tokens: Sequence[Tokens] | None = None  # empty if no request was answered; None if unknown
    cost: float | None = None  # by the program's own prices
    note: str = ""


@dataclass(frozen=True)
class Program:
    name: str
    title: str
    install: str
    update: str
    log_in: str
    launch: Callable[[Call], Launch]
    read: Callable[[str, str], Report]  # from standard output and standard error
    prices_all_models: bool = False
    exits_with_status: bool = False  # modulo 256, so that a 401 looks like a signal
    stop_signal: int = signal.SIGTERM


def json_lines(stdout: str) -> list[dict[str, Any]]:
    """The objects among the lines, and those in a line that is an array."""
    objects = []
    for line in stdout.split("\n"):
        try:
            found = json.loads(line)
        except ValueError:
            continue
        objects += [
            item
            for item in (found if isinstance(found, list) else [found])
            if isinstance(item, dict)
        ]
    return objects


def status_by_words(signs: Mapping[str, int], error: str, flags: int = 0) -> int | None:
    """For a program that gives no HTTP status. The first pattern that matches decides."""
    return next((status for words, status in signs.items() if re.search(words, error, flags)), None)


def dig(data: Any, *keys: str) -> Any:
    """A nested value, or None. These formats change between versions."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def amount(data: Any, *keys: str) -> int:
    return value if isinstance(value := dig(data, *keys), int) else 0
