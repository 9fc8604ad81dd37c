"""Evaluates commits of one project as a coverage run would, each against a base of its own."""

import re
from contextlib import closing, contextmanager
from functools import partial

import psutil

from improve.checks.scope import Scope
from improve.evaluate.metric import MetricEvaluator
from improve.evaluate.stages import check_diff, check_replaced, plant_bugs
from improve.git.repository import Repository
from improve.project.facts import Project
from improve.recipe.load import load_bundled, revised
from improve.workspace.separate import clean_workspace

# These two say nothing of what a test checks, and would take most of the time.
_KEYS = {"gates": False, "format": [], "allow": ["stability", "baseline"]}


def _processor_seconds():
    """Of this process and all that it has started. Commands run under a long-lived supervisor."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def _timed(stage):
    def timed(trial, evaluation):
        began = _processor_seconds()
        evaluation = stage(trial, evaluation)
        TimedEvaluator.seconds += _processor_seconds() - began
        return evaluation

    return timed if stage in (check_diff, check_replaced, plant_bugs) else stage


class TimedEvaluator(MetricEvaluator):
    """Counts the processor time of reading the tests and of planting bugs."""

    stages = tuple(map(_timed, MetricEvaluator.stages))
    seconds = 0.0

    def judged(self, commit, base):
        """Give the evaluation of the whole change, and those seconds."""
        TimedEvaluator.seconds = 0.0
        evaluation = self.evaluate(commit, base, need_gain=False)
        self.workspace.revert(base.commit)
        return evaluation, TimedEvaluator.seconds


@contextmanager
def evaluator_for(folder):
    repository = Repository(folder)
    recipe = load_bundled("coverage", Project(folder)).recipe
    guards = [str(guard) for guard in recipe.metric_guards]
    tools = [tool.model_dump(exclude_none=True) for tool in recipe.tools if not tool.optional]
    measure = recipe.as_data()["measure"] | {"timeout": 40}  # old tests may hang on new source
    recipe = revised(recipe, _KEYS | {"guards": guards, "tools": tools, "measure": measure})
    open_clean = partial(clean_workspace, repository, recipe, "judging-0-0", [])
    scope = Scope(repository.prefix, recipe.scope)
    with open_clean(repository.head()) as workspace:
        evaluator = TimedEvaluator(recipe, workspace, scope, lambda _: None, open_clean)
        with closing(evaluator):
            evaluator.samplers.scratch_copy(repository.head())  # a run opens it only once
            yield evaluator


def refused_by(evaluation):
    """Name what refused a change, or give None."""
    decision = evaluation.decision
    if decision.outcome != "rejected":
        return None
    if decision.cause is None:
        return "guard"
    return decision.cause.subject if decision.cause.kind == "check" else decision.cause.kind


def in_a_line(evaluation):
    notes = [note for note in evaluation.evidence.notes if note.startswith("mutants")]
    return re.sub(r"\s+", " ", "; ".join([evaluation.decision.reason, *notes]))[:260]
