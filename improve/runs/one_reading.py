"""One reading outside any run, for `improve measure` and the MCP tool of that name."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from improve import secrets
from improve.errors import command_failed
from improve.evaluate.sampler import Samplers
from improve.git.repository import Repository
from improve.measure.here import read_here
from improve.measure.reading import Reading
from improve.process import interrupts
from improve.recipe.schema import Recipe
from improve.runs.outputs import own_files
from improve.workspace.separate import clean_workspace


def read_once(
    recipe: Recipe, folder: Path, step: Callable[[str], None], say: Callable[[str], None]
) -> Reading:
    """Measure the files as they are, unless bugs must be planted or changed lines found."""
    step("Measuring")
    if not recipe.measure.bugs and not recipe.changed_since:
        return read_here(recipe, folder, say)
    say("This recipe is measured in a copy of your last commit.")
    return _read_last_commit(recipe, folder, step)


def _read_last_commit(recipe: Recipe, folder: Path, step: Callable[[str], None]) -> Reading:
    repository = Repository(folder)
    head = repository.head()
    secrets.declare(recipe.env)
    open_clean = partial(clean_workspace, repository, recipe, "measure-0-0", own_files(repository))
    with (
        interrupts.raising(),
        open_clean(head) as workspace,
        closing(Samplers(recipe, workspace, open_clean, step)) as samplers,
    ):
        reading = samplers.main.read(workspace, head, None)
    if reading.error:
        why = f"There is no reading: {reading.error}"
        raise command_failed(why, recipe.measure.command, reading.output)
    return reading
