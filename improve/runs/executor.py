"""A place where attempts are made and evaluated. All that goes in or comes out can be sent to another machine."""

import time
from dataclasses import replace
from typing import Protocol

from improve.checks.scope import scope_of
from improve.decide import Decision
from improve.evaluate import Evaluation, Evidence
from improve.evaluate.evaluator import Fresh
from improve.evaluate.task import evaluator_for
from improve.judge import Judge
from improve.judge.choice import refuse_without_a_judge
from improve.measure.reading import Reading
from improve.process import OutOfTime
from improve.prompt.writer import Briefer
from improve.record.events import Proposed, Saved
from improve.record.history import History
from improve.record.journal import Journal
from improve.runs import agent_driven
from improve.runs.attempt import Proposer
from improve.runs.turns import Turn
from improve.workers import worker_for
from improve.workspace.base import Workspace


class Station(Protocol):
    def vet(self) -> None:
        """Refuse a run that cannot work here, and say what the user should know before it starts."""

    def baseline(self, commit: str) -> Evidence: ...

    def propose(self, turn: Turn, best: Reading) -> Proposed | None: ...

    def assess(self, attempt: Proposed, best: Evidence) -> Evaluation: ...

    def measure_whole(self, commit: str, best: Evidence) -> Evidence: ...

    def confirm(self, best: Evidence, base: str) -> tuple[Reading, str | None]: ...

    def keep(self, commit: str) -> None: ...

    def revert(self, commit: str) -> None: ...

    def check_undisturbed(self) -> None: ...


class LocalStation:
    def __init__(
        self, journal: Journal, workspace: Workspace, fresh: Fresh, with_guest: bool = False
    ) -> None:
        history = journal.history
        self.journal, self.workspace, self._with_guest = journal, workspace, with_guest
        self._scope = scope_of(workspace.repository.prefix, history.recipe, history.started)
        self._env, self._judge = workspace.site(trusted=True).env, Judge(journal)
        self._workers = (
            []
            if agent_driven.is_guests(journal)
            else [worker_for(it, self._env) for it in history.recipe.worker]
        )
        self.evaluator = evaluator_for(history.recipe)(
            history.recipe, workspace, self._scope, journal.step, fresh, self._judge
        )

    def vet(self) -> None:
        recipe, say = self.journal.history.recipe, self.journal.say
        refuse_without_a_judge(recipe, self._env)
        if self.journal.history.started.narrowed and not any(
            map(self._scope.allows, self.workspace.files)
        ):
            within_recipe = (
                f" and the recipe's scope ({', '.join(recipe.scope)})" if recipe.scope else ""
            )
            say(
                f"No committed file matches --scope{within_recipe}, so a worker can only add new ones."
            )
        for spec, worker in zip(recipe.worker, self._workers, strict=False):
            if spec.use == "auto" and worker.name != "auto":
                budget = (
                    f"up to ${recipe.max_cost:.2f}"
                    if recipe.max_cost
                    else "without a cap; --max-cost sets one"
                )
                say(f"auto is {worker.name}, which may spend {budget}.")
        if recipe.max_cost and (
            silent := [worker.name for worker in self._workers if not worker.reports_cost]
        ):
            say(
                f"The {silent[0]} worker reports no cost, so max_cost (${recipe.max_cost:.2f}) cannot be held."
            )

    def baseline(self, commit: str) -> Evidence:
        return self.evaluator.baseline(commit)

    def propose(self, turn: Turn, best: Reading) -> Proposed | None:
        briefer = Briefer(self.workspace, self._scope, self.journal)
        if not self._workers:
            agent_driven.hand_over(briefer, turn, best, self._with_guest)
            return None
        try:
            return Proposer(self._workers[turn.rung], briefer, turn).propose(best)
        except (
            OutOfTime
        ):  # the workspace may yet be needed for the verdicts on the rest of the round
            if turn.of > 1 and (
                saved := self.workspace.abandon_edit(f"{self.journal.history.refs}/unfinished")
            ):
                self.journal.append(Saved(turn.number, saved, "the run ended during it"))
            raise

    def assess(self, attempt: Proposed, best: Evidence) -> Evaluation:
        if decision := foregone(attempt, self.journal.history):
            return Evaluation(decision, Evidence(attempt.commit))
        began, self._judge.attempt = time.monotonic(), attempt
        evaluation = self.evaluator.assess(
            attempt.commit, best, divisible=not self._is_batch(attempt)
        )
        return replace(evaluation, seconds=time.monotonic() - began)

    def _is_batch(self, attempt: Proposed) -> bool:
        """A fixer halves its batch by rule. Halving it by file as well would drop good fixes along with the bad."""
        if not self.journal.history.recipe.worker[attempt.rung].batch:
            return False
        from improve.workers.fixers.batch import rules_of  # which loads every fixer

        return len(rules_of(attempt.target)) > 1

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        return self.evaluator.measure_whole(commit, best)

    def confirm(self, best: Evidence, base: str) -> tuple[Reading, str | None]:
        return self.evaluator.confirm(best, base)

    def keep(self, commit: str) -> None:
        self.workspace.keep(commit)

    def revert(self, commit: str) -> None:
        self.workspace.revert(commit)

    def check_undisturbed(self) -> None:
        self.workspace.check_undisturbed()


def foregone(attempt: Proposed, history: History) -> Decision | None:
    if attempt.failure:
        return Decision("failed", attempt.failure)
    if attempt.refusal:
        return Decision("rejected", attempt.refusal)
    if same := history.reverted_before(attempt.tree):
        outcome = same.outcome if same.outcome and same.outcome != "improved" else "rejected"
        return Decision(
            outcome,
            f"the same change as attempt {same.iteration}, so not measured again: {same.reason}",
        )
    return None if attempt.changed else Decision("unchanged", "the worker changed nothing")


def tidy_after(station: Station, evaluation: Evaluation, start: str) -> None:
    """Before any verdict. What measuring a loser left could count toward the next attempt; a winner's build stays."""
    if evaluation.decision.outcome == "improved":
        station.keep(evaluation.evidence.commit)
    else:
        station.revert(start)
