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
from improve.text import listing, quantity
from improve.workspace.confinement import refuse_without_bubblewrap
from improve.workspace.separate import clean_workspace

# As shares of the value outside, which is a single sample.
_TOLERANCE = 0.005  # a line or two may run only sometimes
_NOISY_TOLERANCE = 0.2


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
    tolerance = _NOISY_TOLERANCE if baseline.reading.noise else _TOLERANCE
    if abs(inside - outside) > tolerance * abs(outside):
        return f"In it, {metric} is {quantity(metric, inside)} at your last commit."
    if baseline.failing_tests and not recipe.mends_tests:
        return f"Tests fail in it: {listing(sorted(baseline.failing_tests))}."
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
