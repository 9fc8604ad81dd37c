"""What the writers of a metric's and of a task's prompts have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from improve.checks.scope import Scope
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.project.guidance import Guidance
from improve.recipe.worker import WorkerSpec
from improve.record.journal import Journal
from improve.text import printable
from improve.workers.base import CHECK_COMMAND, SHOW_COMMAND

CLOSING = (
    f"If you can, run `{CHECK_COMMAND}` (or your `check` tool), and mend what it objects to. "
    "It gives the runner's verdict on your files, costs no attempt, and may take minutes. "
    "With test files or names as arguments, it runs only those tests.\n"
    f"`{SHOW_COMMAND} N` (or your `show` tool) prints the patch of any earlier attempt N.\n"
    "If you see no honest way forward, it is fine to stop: change nothing, "
    "and say why on a line that starts with `GIVE UP:`.\n"
    "Leave your edits in the files; there is no need to commit. "
    "Give each bug that you found in the project and did not fix "
    "a line of your reply that starts with `BUG:`, "
    "and each thing that later attempts should know one that starts with `NOTE:`. "
    "End your reply with "
    "one line of under 70 characters that says what you changed, worded as a commit subject."
)


@dataclass(frozen=True)
class Prompt:
    """The text for one attempt, and what it asks the worker to aim at."""

    text: str
    target: str | None = None
    mends: int | None = None  # the near miss that it asks to have mended


@dataclass
class PromptWriter(ABC):
    """Writes each attempt's prompt from the journal and the repository."""

    journal: Journal
    repository: Repository
    scope: Scope
    project: Guidance
    closing: str = CLOSING  # what the worker is to do when it is done

    def write(self, worker_index: int, best: Reading, slot: int = 0, width: int = 1) -> Prompt:
        """Write for the attempt in `slot`, of `width` attempts that are made at once."""
        worker = self.journal.history.recipe.worker[worker_index]
        if worker.is_fixer:
            return Prompt("")  # it has no model to read one
        return self._write(worker, best, slot, width)

    def has_nothing_to_aim_at(self, best: Reading) -> bool:
        """Whether all that is left to gain lies outside the recipe's `focus`, or in its `skip`."""
        return False

    def _output_of(self, iteration: int) -> str:
        return self.journal.attachment(iteration, "output.txt")

    def _patch(self, commit: str) -> str:
        return printable(self.repository.readable_patch(f"{commit}^", commit))

    @abstractmethod
    def _write(self, worker: WorkerSpec, best: Reading, slot: int, width: int) -> Prompt: ...
