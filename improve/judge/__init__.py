"""A fresh, read-only model that holds a change against criteria in words."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path

from improve.judge import answer, question
from improve.judge.asking import ask_the_judges
from improve.judge.question import JudgedChange
from improve.record.events import Judgment, Proposed
from improve.record.journal import Journal
from improve.text import listing
from improve.workers.base import Question
from improve.workers.failures import NoAnswer
from improve.workspace.base import Workspace


@dataclass(frozen=True)
class Judge:
    """Asks the recipe's judge about one attempt, and stores each question and answer beside it."""

    journal: Journal
    attempt: Proposed

    def judgment_of(
        self, change: JudgedChange, workspace: Workspace, note: Callable[[str], None]
    ) -> Judgment:
        """Ask, and once more if the answer is of no use. Raises `NoAnswer` or `Unusable`.

        If no judge can be reached, an `ImproveError` ends the run, and the attempt waits.
        """
        repository = workspace.repository
        text, partly_shown = question.write(change, repository)
        if partly_shown:
            note(f"The judge was shown only a part of {listing(partly_shown)}")
        # The attempt's own commit has the worker's summary as its message, for `git log` to show.
        tree = repository.tree_of(change.commit)
        neutral = repository.commit(tree, change.base, "The change\n")

        def ask(postscript: str) -> Judgment:
            reply = ""
            try:
                reply = self._reply(text + postscript, workspace, neutral, note)
                judgment = answer.read(reply, len(change.criteria), shown=text)
            except (NoAnswer, answer.Unusable) as problem:
                self._save(text + postscript, {"error": str(problem), "reply": reply})
                raise
            self._save(text + postscript, asdict(judgment) | {"reply": reply})
            return judgment

        try:
            return ask("")
        except (NoAnswer, answer.Unusable) as problem:
            return ask(f"\nAn earlier answer could not be used: {problem}. Answer again.\n")

    def _reply(
        self, text: str, workspace: Workspace, commit: str, note: Callable[[str], None]
    ) -> str:
        """Call the judge among the commit's files, and undo whatever it does to them."""
        reply = ""
        no_answer = None
        with (
            workspace.measuring(commit) as (_, side_effects),
            workspace.for_reading(commit) as root,
        ):
            try:
                reply = self._call(text, workspace, root)
            except NoAnswer as problem:
                no_answer = problem  # raised below, once the workspace is tidy
        if side_effects.edited:
            note(f"The judge edited files, which were restored: {listing(side_effects.edited)}")
        if no_answer:
            raise no_answer
        return reply

    def _call(self, text: str, workspace: Workspace, root: Path) -> str:
        journal = self.journal
        number = self.attempt.iteration
        site = replace(
            workspace.site(trusted=True).adding(journal.history.variables(number)),
            folder=root / workspace.repository.prefix,
            scratch=workspace.private / "judge",  # away from the worker's files
        )
        return ask_the_judges(Question(site, root, text, answer.SCHEMA), journal, number)

    def _save(self, asked: str, record: dict[str, object]) -> None:
        folder = self.attempt.folder
        for number in count(1):
            stem = "judgment" if number == 1 else f"judgment-{number}"
            if not self.journal.attachment(folder, f"{stem}.json"):
                break
        self.journal.attach(folder, f"{stem}.prompt.md", asked)
        self.journal.attach(folder, f"{stem}.json", json.dumps(record, indent=2) + "\n")
