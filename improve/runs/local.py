"""The executor that works on this machine."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from improve.checks.scope import scope_of
from improve.evaluate.evidence import Evaluation, Evidence
from improve.judge import Judge
from improve.judge.choice import refuse_without_a_judge
from improve.measure.reading import Reading
from improve.project.guidance import Guidance, read_guidance
from improve.prompt.writer import Prompt
from improve.record.events import Proposed
from improve.record.journal import Journal
from improve.runs.attempt import AttemptMaker
from improve.runs.executor import decided_without_measuring
from improve.runs.giving_up import retire_if_all_gave_up
from improve.runs.kinds import PARTS
from improve.runs.spending_notes import spending_notes
from improve.runs.turns import Turn
from improve.runs.worker_commands.server import CommandServer
from improve.workers import worker_for
from improve.workers.base import Worker
from improve.workspace.base import OpenClean, Workspace


class LocalExecutor:
    """Makes and evaluates attempts in one workspace on this machine."""

    def __init__(self, journal: Journal, workspace: Workspace, open_clean: OpenClean) -> None:
        history = journal.history
        recipe = history.recipe
        self.journal = journal
        self.workspace = workspace
        self.scope = scope_of(workspace.repository.prefix, recipe, history.started)
        self._env = workspace.site(trusted=True).env
        self._workers = self._create_workers()
        evaluator_class = PARTS[recipe.kind].evaluator
        self.evaluator = evaluator_class(recipe, workspace, self.scope, journal.step, open_clean)
        self._commands = CommandServer(workspace)

    def close(self) -> None:
        """Remove the further workspaces that were opened to evaluate and to check."""
        with closing(self.evaluator):
            self._commands.close()

    def prepare(self) -> Guidance:
        refuse_without_a_judge(self.journal.history.recipe, self._env)
        self._note_an_empty_scope()
        self._note_what_workers_may_spend()
        return read_guidance(self.workspace.tree.root, self.scope.prefix)

    def attempt(self, turn: Turn, prompt: Prompt, best: Reading) -> Proposed | None:
        read_best = partial(Evidence.read, self.journal, self.journal.history.best.iteration)
        attempt = self.attempt_with_evidence(turn, prompt, best, read_best)
        retire_if_all_gave_up(self.journal, turn)
        return attempt

    def attempt_with_evidence(
        self, turn: Turn, prompt: Prompt, best: Reading, read_best: Callable[[], Evidence]
    ) -> Proposed | None:
        """`read_best` is called only if the worker has its change checked."""
        worker = self._workers[turn.worker_index]
        maker = AttemptMaker(
            worker, turn, self.workspace, self.scope, self.journal, self._commands, read_best
        )
        with self.workspace.shell.ending_early(self.journal.history.seconds_reserved):
            return maker.make(prompt, best)

    def evaluate(self, attempt: Proposed, best: Evidence, is_alone: bool = True) -> Evaluation:
        if decided := decided_without_measuring(attempt, self.journal.history):
            return decided
        began = time.monotonic()
        judge = Judge(self.journal, attempt)
        with self.workspace.shell.ending_early(self.journal.history.seconds_reserved):
            evaluation = self.evaluator.evaluate_attempt(
                attempt.commit, best, judge, attempt.divisible, is_alone
            )
        return replace(evaluation, seconds=time.monotonic() - began)

    def _create_workers(self) -> list[Worker]:
        return [worker_for(spec, self._env) for spec in self.journal.history.recipe.worker]

    def _note_an_empty_scope(self) -> None:
        history = self.journal.history
        if not history.started.narrowed or any(map(self.scope.allows, self.workspace.files)):
            return
        patterns = "--scope"
        if history.recipe.scope:
            patterns += f" and the recipe's scope ({', '.join(history.recipe.scope)})"
        self.journal.say(
            f"No committed file matches {patterns}, so a worker can only add new ones."
        )

    def _note_what_workers_may_spend(self) -> None:
        history = self.journal.history
        workers = self._workers[history.former_workers :]
        for note in spending_notes(history.workers, workers, history.recipe.max_cost):
            self.journal.say(note)
