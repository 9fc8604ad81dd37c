"""A fresh, read-only model that holds a change against criteria in words."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove
from improve.judge import answer, question
from improve.judge.choice import judge_for, judges_of
from improve.judge.question import Case
from improve.record.events import Judgment, Proposed
from improve.record.journal import Journal
from improve.text import listing
from improve.workers.base import NoAnswer, NoAttempt, Question
from improve.workers.calling import Caller
from improve.workspace.base import Workspace
from improve.workspace.disposable_git import DisposableGitDir
from improve.workspace.tree import Tree

_ASKS = 2


@dataclass(frozen=True)
class Ruling:
    judgment: Judgment | None  # None when no answer could be read
    problem: str
    notes: list[str]


@contextmanager
def _apart(workspace: Workspace, commit: str) -> Iterator[Path]:
    """Where the judge reads. The user's checkout will not do: its .improve/, log and refs hold the worker's words."""
    if not workspace.in_place:
        yield workspace.tree.root
        return
    repository, home = workspace.repository, workspace.home / "judged"
    root = home / "tree" / repository.root.name
    try:
        (root / repository.prefix).mkdir(parents=True)
        tree = Tree(repository, root, home / "index", workspace.shell.run_mark)
        tree.populate(commit)
        DisposableGitDir(repository, root).rebuild(commit, tree.index)
        yield root
    finally:
        remove(home)


@dataclass
class Judge:
    journal: Journal
    attempt: Proposed = field(init=False)  # the one before it

    def rule(self, case: Case, workspace: Workspace) -> Ruling:
        repository, problem, judgment = workspace.repository, "", None
        text, partly_shown = question.write(case, repository)
        notes = (
            [f"The judge was shown only a part of {listing(partly_shown)}"] if partly_shown else []
        )
        # The attempt's own commit has the worker's summary for its message, where `git log` would show it.
        neutral = repository.commit(f"{case.commit}^{{tree}}", case.base, "The change\n")
        for _ in range(_ASKS):
            asked = text + (
                f"\nAn earlier answer could not be used: {problem}. Answer again.\n"
                if problem
                else ""
            )
            with (
                workspace.measuring(neutral) as (_site, aftermath),
                _apart(workspace, neutral) as root,
            ):
                reply = ""
                try:
                    reply = self._ask(asked, workspace, root)
                    judgment, problem = answer.read(reply, len(case.criteria), shown=text), ""
                except (NoAnswer, answer.Unusable) as why:
                    problem = str(why)
            if aftermath.edited:
                notes.append(
                    f"The judge edited files, which were restored: {listing(aftermath.edited)}"
                )
            self._save(
                asked, (asdict(judgment) if judgment else {"error": problem}) | {"reply": reply}
            )
            if judgment:
                break
        return Ruling(judgment, problem, notes)

    def _ask(self, text: str, workspace: Workspace, root: Path) -> str:
        journal, history, reasons = self.journal, self.journal.history, []
        scratch = workspace.home / "judge"  # away from the worker's files
        site = replace(
            workspace.site(trusted=True), folder=root / workspace.repository.prefix, scratch=scratch
        )
        site = site.adding(history.variables(self.attempt.iteration))
        for rung, spec in enumerate(judges_of(history.recipe)):
            caller = Caller(
                judge_for(spec, site.env),
                "judge",
                rung,
                journal.append,
                journal.step,
                self.attempt.iteration,
            )
            try:
                return caller.ask(Question(site, root, text, answer.SCHEMA))
            except NoAttempt as why:
                reasons.append(str(why))
        raise ImproveError(
            f"The judge was the cause. {reasons[-1]} The attempt is saved, and waits for its judgment."
        )

    def _save(self, asked: str, record: dict[str, object]) -> None:
        journal, number = self.journal, self.attempt.folder
        stems = ("judgment" + f"-{n}" * (n > 1) for n in count(1))
        stem = next(stem for stem in stems if not journal.attachment(number, f"{stem}.json"))
        journal.attach(number, f"{stem}.prompt.md", asked)
        journal.attach(number, f"{stem}.json", json.dumps(record, indent=2) + "\n")
