"""The interface between the loop and a worker: what it is given, and what it returns."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from improve.checks.scope import Scope
from improve.measure.reading import Reading
from improve.process import Exit, Site, read_tail
from improve.recipe.schema import Recipe
from improve.record.events import Iteration, Role
from improve.text import decode
from improve.workers.final_reply import FinalReply

# The commands on a worker's PATH. They ask the runner, and write nowhere but in the mailbox.
CHECK_COMMAND = "improve-check"
REMOVE_COMMAND = "improve-rm"
MOVE_COMMAND = "improve-mv"
SHOW_COMMAND = "improve-show"
USAGE_BY_COMMAND = {
    CHECK_COMMAND: "[TEST]...",
    REMOVE_COMMAND: "PATH...",
    MOVE_COMMAND: "OLD NEW",
    SHOW_COMMAND: "ATTEMPT [PATH]...",
}
LONGEST_PATCH = 2_000_000  # bytes that improve-show prints
# Folders in the scratch folder of a worker's site.
PROGRAMS = "bin"
MAILBOX = "mailbox"


@dataclass(frozen=True)
class Job:
    """What a worker is given for one attempt."""

    site: Site  # the workspace, with the worker's keys
    untrusted: Site  # the same without them, for running the project's code
    root: Path  # of the workspace; `site.folder` may lie below it
    prompt_file: Path
    recipe: Recipe
    scope: Scope
    earlier: Sequence[Iteration]  # this worker's attempts
    budget: float | None  # US dollars left
    best: Reading  # of the commit that the worker starts from, unless attempts are being held
    has_a_slow_suite: bool = False
    # Whether a path, from the root, was not there as the call began.
    is_added: Callable[[str], bool] = lambda _: False
    say: Callable[[str], None] = lambda _: None  # shows the user a note, once in a run
    # Whether the user's own rules keep the agent from a path. An agent's back end adds these.
    denials: list[Callable[[Path], bool]] = field(default_factory=list)

    @property
    def programs(self) -> Path:
        """The folder with the worker's commands, which is first on the site's PATH."""
        return self.site.scratch / PROGRAMS

    @property
    def mailbox(self) -> Path:
        """The folder in which those commands leave requests. A sandbox must let them write here."""
        return self.site.scratch / MAILBOX

    @property
    def shell_path(self) -> str:
        """The PATH for an agent's own confined shell: our commands, then the project's programs."""
        return f"{self.programs}{os.pathsep}{self.untrusted.env['PATH']}"

    def run_command(self, name: str, arguments: list[str], timeout: float) -> tuple[Exit, str]:
        """Run one of the worker's commands for it, and give what that printed."""
        # In a folder of its own, because the site's `stdout` file holds the bill.
        site = replace(self.site, env=self.untrusted.env, scratch=self.site.scratch / "check")
        ended = site.run([str(self.programs / name), *arguments], timeout)
        return ended, read_tail(site.stdout, LONGEST_PATCH)

    def read_prompt(self) -> str:
        """The prompt's text, with Unix line endings."""
        text = decode(self.prompt_file.read_bytes())
        return text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Work:
    """A worker's account of one attempt. The change itself is in the workspace."""

    action: str  # what it did, in one line
    output: str = ""
    crash: str | None = None  # the attempt fails, whatever it changed
    complaint: str | None = None  # the attempt fails if it changed nothing
    target: str | None = None
    notes: list[str] = field(default_factory=list)
    # A fixer's edit of any other path is undone, where an agent's is refused. From the root.
    only_in: Callable[[str], bool] | None = None
    # If False, salvage must not split the change by file: the worker splits it its own way.
    divisible: bool = True
    reply: FinalReply = field(default_factory=FinalReply)  # a fixer gives none


@dataclass(frozen=True)
class Bill:
    """What one call used. What is unknown is None, never zero."""

    cost_usd: float | None = None
    input_tokens: int | None = None  # cached ones included
    output_tokens: int | None = None


@dataclass(frozen=True)
class Question:
    """A question for a fresh model that may read the workspace and change nothing."""

    site: Site
    root: Path
    text: str
    schema: dict[str, Any]  # the JSON Schema of the answer
    budget: float | None = None
    role: Role = "worker"  # of whoever is asked, for messages; `Caller.ask` fills it in


class Worker(Protocol):
    """Anything that changes a workspace: an agent, an API's model, a fixer or a command."""

    name: str
    reports_cost: bool

    def edit(self, job: Job) -> Work: ...

    def bill(self, scratch: Path) -> Bill:
        """Read what the latest call used, however it ended, from its site's scratch folder.

        The site's `stdout` file is deleted before each call. A resumed run asks a new instance
        about a killed call.
        """


@runtime_checkable
class Answerer(Protocol):
    """A worker that can also answer a question, as a judge or a planner does."""

    def ask(self, question: Question) -> str:
        """Return the answer's text, which should hold JSON.

        Raises `NoAnswer`, or `NoAttempt` as `edit` does.
        """
