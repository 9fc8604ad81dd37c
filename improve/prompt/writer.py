"""Gathering what goes into a prompt."""

from dataclasses import dataclass

from improve.checks.diff import Version
from improve.checks.scope import Scope
from improve.measure.reading import Reading
from improve.project.instructions import project_instructions
from improve.project.runtimes import oldest_runtimes
from improve.prompt import target
from improve.prompt.metric import CLOSING, prompt
from improve.prompt.task import Feedback, task_prompt
from improve.recipe.task import TaskRecipe
from improve.record.journal import Journal
from improve.text import printable
from improve.workspace.base import Workspace


@dataclass
class Briefer:
    workspace: Workspace
    scope: Scope
    journal: Journal

    def brief(
        self,
        folder: str,
        slot: int,
        of: int,
        best: Reading,
        closing: str = CLOSING,
        bare: bool = False,
    ) -> tuple[str, str | None]:
        """The prompt, and what it aims at. A `bare` worker gets the project's instructions in no other way."""
        journal, history, workspace = self.journal, self.journal.history, self.workspace
        if isinstance(history.recipe, TaskRecipe):
            preamble = project_instructions(workspace.tree.root, self.scope.prefix) if bare else []
            text = task_prompt(history, history.recipe, self.scope, self._feedback(), preamble)
            journal.attach(folder, "prompt.md", text)
            return text, None
        chosen = self._aim(best, history.head, slot)
        runtimes = oldest_runtimes(workspace.folder, workspace.tree.root)
        best_output, last_output = (
            journal.attachment(n, "output.txt")
            for n in (history.best.iteration, len(history.attempts))
        )
        text = prompt(
            history,
            self.scope,
            chosen,
            runtimes,
            best_output,
            last_output,
            closing,
            _company(slot, of, chosen),
        )
        journal.attach(folder, "prompt.md", text)
        return text, chosen.target if chosen else None

    def _feedback(self) -> Feedback:
        journal, history = self.journal, self.journal.history
        held = (
            [it.iteration for it in history.attempts if it.verdict == "hold"][-1:]
            if history.held
            else []
        )
        missing, last = (
            "".join(journal.attachment(n, "output.txt") for n in held),
            history.iterations[-1],
        )
        failure = patch = ""
        if last.verdict == "revert" and last.commit:
            failure = journal.attachment(last.iteration, "output.txt")
            patch = printable(
                self.workspace.repository.readable_patch(f"{last.commit}^", last.commit)
            )
        return Feedback(journal.attachment(0, "output.txt"), missing, failure, patch)

    def _aim(self, best: Reading, commit: str, rank: int) -> target.Aim | None:
        history, prefix = self.journal.history, self.scope.prefix
        version = Version(self.workspace.repository, commit)
        files = (
            [path.removeprefix(prefix) for path in version.paths if path.startswith(prefix)]
            if best.uncovered
            else []
        )

        def read(path: str) -> str:
            return (version.read(prefix + path) or b"").decode(errors="replace")

        return target.choose(
            history.recipe.goal.metric, best, history.attempts, self.scope, files, read, rank
        )


def _company(slot: int, of: int, chosen: target.Aim | None) -> str:
    if of == 1:
        return ""
    own = (
        "Keep to the target below."
        if chosen
        else f"Rank the likely changes, and make number {slot + 1}."
    )
    return f"{of} attempts run at once, and their changes will be combined. {own} Touch as few files as you can."
