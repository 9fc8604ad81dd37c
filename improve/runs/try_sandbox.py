"""Finds out whether a recipe reads the same in the sandbox, for `improve init`."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from improve.checks.scope import Scope
from improve.errors import ImproveError
from improve.evaluate.evidence import Evidence
from improve.evaluate.metric import MetricEvaluator
from improve.git.repository import Repository
from improve.process import interrupts
from improve.recipe.sandbox import SandboxSpec
from improve.recipe.schema import Recipe
from improve.runs.outputs import own_files
from improve.text import quantity
from improve.workspace.confinement import refuse_without_bubblewrap
from improve.workspace.separate import clean_workspace

_NOISY_TOLERANCE = 0.2  # of the value outside, which is a single sample


def why_not_sandboxed(
    recipe: Recipe, outside: float, folder: Path, step: Callable[[str], None]
) -> str | None:
    """Take the baseline inside. Returns None if it is as good as `outside`, the goal's metric."""
    spec = SandboxSpec()
    try:
        refuse_without_bubblewrap(spec)
        baseline = _baseline(recipe.model_copy(update={"sandbox": spec}), folder, step)
    except ImproveError as error:
        lines = str(error).splitlines()
        return " ".join(line for line in lines if not line.startswith(" "))  # less the output

    metric = recipe.goal.metric
    inside = baseline.reading.metrics[metric]
    tolerance = _NOISY_TOLERANCE * abs(outside) if baseline.reading.noise else 0
    if abs(inside - outside) > tolerance:
        return f"In it, {metric} is {quantity(metric, inside)} at your last commit."
    if baseline.failing_tests and not recipe.mends_tests:
        return "Some tests fail in it."
    return None


def _baseline(recipe: Recipe, folder: Path, step: Callable[[str], None]) -> Evidence:
    repository = Repository(folder)
    head = repository.head()
    scope = Scope(repository.prefix, recipe.scope, [], recipe.protect, [])
    open_clean = partial(clean_workspace, repository, recipe, "init-0-0", own_files(repository))
    with (
        interrupts.raising(),
        open_clean(head) as workspace,
        closing(MetricEvaluator(recipe, workspace, scope, step, open_clean)) as evaluator,
    ):
        return evaluator.baseline(head)
