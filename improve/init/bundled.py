"""Drafts a recipe that extends a bundled one, after trying that on the project."""

from typing import Protocol

from improve.errors import ImproveError, UsageError, suggest
from improve.init import detect
from improve.init.draft import Draft
from improve.init.survey import Chooser
from improve.measure.here import read_here
from improve.project.facts import Project
from improve.recipe.follow import JOBS
from improve.recipe.load import load_bundled
from improve.text import one_line, quantity


class TrialListener(Protocol):
    """Where a trial says what it is doing."""

    def step(self, text: str) -> None: ...

    def note(self, text: str) -> None: ...

    def pause(self) -> None: ...


def recipe_for(metric: str) -> str:
    """Name the bundled recipe for what a user asks to improve."""
    name = detect.SYNONYMS.get(metric, metric)
    if name not in JOBS:
        raise UsageError(
            f"No bundled recipe gives '{metric}'. {suggest(metric, JOBS)} Or use --command."
        )
    return name


def try_one(bundled: str, project: Project, progress: TrialListener) -> Draft:
    loaded = load_bundled(bundled, project)
    for note in loaded.notes:
        progress.note(note)
    progress.step(f"Measuring {bundled}")
    recipe = loaded.recipe
    value = read_here(recipe, project.folder.path, progress.note).metrics[recipe.goal.metric]
    source = [f"extends: {bundled}  # {recipe.description}"]
    return Draft(bundled, recipe.goal.metric, value, source, recipe.goal, recipe.scope)


def try_each(project: Project, progress: TrialListener, choose: Chooser) -> Draft:
    """Measure with each recipe that suits the project, and offer those that work."""
    drafts = []
    failures = []
    for bundled in _candidates(project):
        try:
            drafts.append(try_one(bundled, project, progress))
        except ImproveError as error:
            failures.append(error)
            why = one_line(str(error).partition("\n")[0], 200)
            progress.note(f"{bundled} does not work here. {why} See `improve measure {bundled}`.")
    if not drafts:
        raise failures[0]
    drafts.sort(key=lambda draft: not draft.has_room)
    progress.note(f"These work here: {'; '.join(map(_offer, drafts))}.")
    progress.pause()
    return drafts[choose("What should improve?", list(map(_offer, drafts)), 0)]


def _candidates(project: Project) -> list[str]:
    if suitable := detect.suitable(project):
        return suitable
    load_bundled("coverage", project)  # which names the packages, if there are any
    raise ImproveError(
        "No bundled recipe fits this project. Name the command that measures it: --command CMD"
    )


def _offer(draft: Draft) -> str:
    present = f"{draft.metric} is {quantity(draft.metric, draft.value)}"
    aim = f"aim for {draft.usual_target()}" if draft.has_room else "nothing to do"
    return f"{draft.name} ({present}, {aim})"
