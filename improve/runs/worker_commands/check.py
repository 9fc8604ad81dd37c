"""improve-check: evaluates a worker's files as they are now, in a workspace of its own."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace

from improve.decide import verdict_for
from improve.evaluate.evaluator import Evaluator
from improve.evaluate.evidence import Evaluation, Evidence
from improve.process import Shell
from improve.record.events import Proposed
from improve.runs.executor import decided_without_measuring
from improve.runs.kinds import PARTS
from improve.runs.litter import LitterFinder
from improve.runs.worker_commands.call import WorkerCall
from improve.runs.worker_commands.draft import DraftCommit, commit_draft
from improve.runs.worker_commands.mailbox import ClientAnswer, ClientRequest, RequestRefused
from improve.runs.worker_commands.named_tests import choose_tests, run_chosen
from improve.runs.worker_commands.verdict_text import describe_verdict
from improve.workspace.base import Workspace
from improve.workspace.separate import clean_workspace
from improve.workspace.tree import Tree


class WorkChecker:
    """Checks the work in one workspace. It shares no state with the run's own evaluator."""

    def __init__(self, workspace: Workspace, shell: Callable[[], Shell]) -> None:
        self._workspace = workspace  # the worker's, which is only read
        self._shell = shell
        self._evaluator: Evaluator | None = None
        self._left_out: list[str] = []
        self._stack = ExitStack()

    def close(self) -> None:
        self._stack.close()

    def answer(self, request: ClientRequest, call: WorkerCall) -> ClientAnswer:
        best = replace(call.read_best(), holdout=None)  # so that none is measured
        draft = self._draft(call)
        if request.arguments:
            return self._run_tests(request, call, draft, best)

        history = call.history
        attempt = self._as_an_attempt(draft, call)
        evaluation = decided_without_measuring(attempt, history)
        evaluation = evaluation or self._evaluate(draft.commit, best, call)
        verdict = verdict_for(
            evaluation.decision.outcome,
            changed=attempt.changed,
            held=history.held,
            tolerate=history.recipe.tolerate,
        )
        text = describe_verdict(verdict, evaluation, draft, call, self._workspace.is_checkout)
        return ClientAnswer(text, succeeded=verdict == "keep")

    def _draft(self, call: WorkerCall) -> DraftCommit:
        def litter_in(tree: Tree) -> LitterFinder:
            job = call.job
            return LitterFinder(tree, job.recipe, job.scope, self._workspace.byproducts, action="")

        draft = commit_draft(self._workspace, litter_in)
        self._left_out = draft.left_out
        return draft

    def _as_an_attempt(self, draft: DraftCommit, call: WorkerCall) -> Proposed:
        start = self._workspace.tree.commit
        is_measurable = draft.commit != start and not draft.refusal
        return Proposed(
            iteration=call.turn.number,
            rung=call.turn.worker_index,
            worker="",
            action="",
            start=start,
            commit=draft.commit,
            seconds=0,
            tree=self._workspace.repository.tree_of(draft.commit) if is_measurable else None,
            refusal=draft.refusal,
        )

    def _evaluate(self, commit: str, best: Evidence, call: WorkerCall) -> Evaluation:
        evaluator = self._evaluator_at(best.commit, call)
        evaluation = evaluator.evaluate_attempt(
            commit, best, judge=None, divisible=True, is_alone=True
        )
        evaluator.workspace.revert(best.commit)
        return evaluation

    def _run_tests(
        self, request: ClientRequest, call: WorkerCall, draft: DraftCommit, best: Evidence
    ) -> ClientAnswer:
        if draft.refusal:
            raise RequestRefused(f"the change cannot be tested, because {draft.refusal}")
        chosen = choose_tests(request, self._workspace, draft.commit, best)
        workspace = self._evaluator_at(best.commit, call).workspace
        answer = run_chosen(chosen, workspace, draft.commit)
        workspace.revert(best.commit)
        return answer

    def _evaluator_at(self, best: str, call: WorkerCall) -> Evaluator:
        """Open the workspace on first use. It stays until `close`."""
        if self._evaluator is None:
            recipe = call.job.recipe
            run = call.history.run

            def open_clean(commit: str) -> AbstractContextManager[Workspace]:
                repository = self._workspace.repository
                return clean_workspace(
                    repository, recipe, run, self._not_to_copy(), commit, self._shell
                )

            workspace = self._stack.enter_context(open_clean(best))
            evaluator_class = PARTS[recipe.kind].evaluator
            evaluator = evaluator_class(
                recipe, workspace, call.job.scope, lambda _: None, open_clean
            )
            self._evaluator = self._stack.enter_context(closing(evaluator))
        self._evaluator.workspace.keep(best)
        return self._evaluator

    def _not_to_copy(self) -> list[str]:
        """In the checkout, the ignored files that a worker has added would pass for the user's."""
        workspace = self._workspace
        added = self._left_out if workspace.is_checkout else []
        return [*workspace.own, *workspace.made_in_the_checkout(), *added]
