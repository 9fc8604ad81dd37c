"""What must be true of a baseline before a worker is paid, and what the user should hear about it."""

from improve import decide
from improve.evaluate.evidence import Evidence, Refusal
from improve.measure import advice
from improve.measure.reading import Reading
from improve.recipe.schema import Recipe
from improve.text import number, quantity

_NOTHING_LOADS = (
    "At the baseline no test file can be imported, so the tests would show nothing. "
    "Activate the project's environment, and install the project with `pip install -e .`"
)


def vet_reading(recipe: Recipe, reading: Reading) -> None:
    command, output = recipe.measure.command, reading.output
    if reading.error:
        raise Refusal(
            f"The baseline cannot be measured: {reading.error}",
            command,
            output,
            advice.on_a_miss(recipe, reading),
        )
    if why := decide.failed_guard(recipe, reading, reading, again=True):
        remedy = "Mend that first, or compare with the best reading, as in 'fail <= best'"
        raise Refusal(f"At the baseline {why}. {remedy}", command, output)
    if recipe.goal.metric not in ("pass", "fail") and _nothing_loads(reading):
        raise Refusal(_NOTHING_LOADS, command, output)


def vet_the_rest(recipe: Recipe, evidence: Evidence) -> list[str]:
    """Returns the notes."""
    reading, metric = evidence.reading, recipe.goal.metric
    notes = [*advice.at_the_baseline(recipe, reading), *evidence.notes]
    if recipe.holdout and evidence.holdout and (error := evidence.holdout.error):
        raise Refusal(
            f"The holdout cannot be measured: {error}",
            recipe.holdout.command,
            evidence.holdout.output,
        )
    if noise := reading.noise:
        spread = f"{100 * noise.spread:.2g}%" if noise.relative else quantity(metric, noise.spread)
        notes.append(
            f"{metric} varies by about {spread}, so each attempt is measured several times beside the best."
        )
    if recipe.mutants and "mutants" not in recipe.allow and reading.uncovered is None:
        notes.append(
            "No bugs will be planted: that needs the command to load the improve_coverage plugin."
        )
    for command, tests in evidence.tests.items():
        if _nothing_loads(tests):
            raise Refusal(_NOTHING_LOADS, command, tests.output)
        if tests.error or tests.metrics.get("pass") == 0:
            notes.append("No test passes at the baseline, so the tests guard protects nothing.")
        elif failing := tests.metrics["fail"]:
            notes.append(
                f"Tests that already fail: {number(failing)}. They may go on failing; no other may."
            )
    return notes


def _nothing_loads(reading: Reading) -> bool:
    """No test passes, and what fails is whole files."""
    files = [name for name in reading.failed if name.endswith(".py")]
    return reading.metrics.get("pass") == 0 and 0 < len(files) == len(reading.failed)
