"""The lessons that go into a run, and those that come out of its reverts."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from improve.decide import TOO_SMALL, Cause
from improve.errors import ImproveError
from improve.memory import lessons, levels
from improve.memory.sighting import PREFERENCE, REVERT, Sighting
from improve.memory.store import Store, path_for
from improve.recipe.schema import Recipe
from improve.record.events import Iteration, Judgment
from improve.record.history import History
from improve.record.journal import Journal
from improve.record.outdated import RecipeChange
from improve.record.run_folders import STATE, runs
from improve.text import one_line, slug

_NOT_FOR_WORKERS = ("git", "communication")  # the runner commits, and nobody reads their replies
_ENOUGH_RUNS = 5  # more add nothing to a lesson's confidence
# By the check that refused the change: a topic, and the rule.
_CHECKS = {
    "scope": (
        "",
        "Check that a file may be edited before you touch it; "
        "one stray edit reverts the whole change",
    ),
    "secrets": ("", "Never write a key or a token into a file"),
    "syntax": (
        "",
        "Read each edited file again before you finish; changes were lost to syntax errors",
    ),
    "measurement": (
        "tooling",
        "Leave the tools' settings and scripts as they are, and change the code instead",
    ),
    "suppressions": ("style", "Fix what a tool reports, and add no comment that silences it"),
    "tests": ("testing", "Do not delete, skip or weaken a test to get a change through"),
    "assertions": ("testing", "Give every new test an assertion on what the code returns or does"),
    "mutants": (
        "testing",
        "Assert exact results, so that a bug in the newly tested lines would fail the test",
    ),
}


class _Rule(NamedTuple):
    """What one revert teaches."""

    key: str
    text: str
    topic: str = ""
    about: str = ""  # the recipe, command or criterion that it holds for, if not for all


def relevant(folder: Path, recipe: Recipe) -> tuple[str, list[str]]:
    """Give the lessons for this recipe's prompts as text, and their keys."""
    with Store(path_for(str(folder)), patience=1) as store:
        applied = lessons.applied(store, time.time())
    subjects = {"", recipe.name, *map(one_line, [*recipe.commands, *recipe.criteria])}
    waived = {f"revert check {check}" for check in recipe.allow}
    fitting = [
        lesson
        for lesson in applied
        if lesson.about in subjects
        and lesson.topic not in _NOT_FOR_WORKERS
        and lesson.key not in waived
    ]
    change_since = cache(partial(_change_since, folder, recipe))
    fitting = [lesson for lesson in fitting if _still_holds(lesson, change_since)]
    # Those about this very work come first, and then a person's preferences.
    fitting.sort(key=lambda lesson: (not lesson.about, lesson.kind != PREFERENCE))
    return levels.for_prompt(fitting)


def learn_from_run(folder: Path, history: History) -> int:
    """Store what a run's reverts teach, and count what is new. A second time, nothing is."""
    prompted = [it for it in history.attempts if it.commit and _had_a_prompt(history, it)]
    sightings = [sighting for it in prompted for sighting in _sightings(history, it)]
    used_lessons = history.started.lesson_keys
    if not prompted or not (sightings or used_lessons):
        return 0
    with Store(path_for(str(folder)), write=True, patience=2) as store:
        went_well = [it for it in prompted if not it.is_lost or it.cause == TOO_SMALL]
        share_kept = len(went_well) / len(prompted)
        store.note_use(used_lessons, history.run, int(history.started.time), share_kept)
        return store.add(sightings)


def learn_from_runs(folder: Path) -> int:
    added = 0
    for place in runs(folder):
        with suppress(ImproveError):  # `improve log` reports a damaged journal
            added += learn_from_run(folder, Journal.read(place).history)
    return added


def _still_holds(
    lesson: lessons.Lesson, change_since: Callable[[str], RecipeChange | None]
) -> bool:
    """Whether a lesson is applied without the reverts that an earlier form of the recipe caused."""
    cause = _cause_of(lesson)
    if cause is None or lesson.feedback == lessons.APPROVED:
        return True
    standing = []
    for when, run, quote in reversed(lesson.evidence):
        change = change_since(run)
        if change is None or not change.outdates_cause(cause):
            standing.append((when, run, quote))
        if len(standing) == _ENOUGH_RUNS:
            break
    lesson.evidence = standing
    lesson.score(time.time(), rivals=[])
    return bool(standing) and lesson.status == "applied"


def _cause_of(lesson: lessons.Lesson) -> Cause | None:
    """Undo the keys of `_rules`. A lesson about a command or a criterion goes when that does."""
    match lesson.key.split(" ", 2):
        case ["revert", "check", check]:
            return Cause("check", check)
        case ["revert", "test", test]:
            return Cause("lost_test", test)
        case ["revert", "new", "tests"]:
            return Cause("new_test_fails")
    return None


def _change_since(folder: Path, recipe: Recipe, run: str) -> RecipeChange | None:
    """Compare a run's recipe with this one, if it is an earlier form of it and is still stored."""
    if not run.startswith(slug(recipe.name)):
        return None
    try:
        earlier = Journal.read_recipe(folder / STATE / "runs" / run)
    except (ImproveError, OSError):
        return None
    is_the_same_work = (earlier.name, earlier.subject) == (recipe.name, recipe.subject)
    return RecipeChange(earlier, recipe) if is_the_same_work else None


def _had_a_prompt(history: History, attempt: Iteration) -> bool:
    is_fixer = history.recipe.worker[attempt.worker_index].is_fixer
    return attempt.worker != "offer" and not attempt.replays and not is_fixer


def _sightings(history: History, attempt: Iteration) -> Iterator[Sighting]:
    if attempt.verdict == "keep" or attempt.overruled:
        return
    when = datetime.fromisoformat(attempt.timestamp.replace("Z", "+00:00")).timestamp()
    for rule in _rules(history.recipe, attempt):
        yield Sighting(
            id=f"{history.run}/{attempt.iteration}",
            kind=REVERT,
            key=f"revert {rule.key}",
            text=rule.text,
            conversation=history.run,
            time=when,
            topic=rule.topic,
            quote=f"improve show {history.run} {attempt.iteration}",  # a reason may quote code
            about=rule.about,
        )


def _rules(recipe: Recipe, attempt: Iteration) -> Iterator[_Rule]:
    """Yield what the cause of a revert teaches. A change that merely gained nothing has none."""
    if attempt.judgment:
        yield from _unmet_criteria(recipe, attempt.judgment)
    match attempt.cause:
        case Cause("check", check) if check in _CHECKS:
            topic, text = _CHECKS[check]
            yield _Rule(f"check {check}", text, topic)
        case Cause("lost_test", name):
            test = name.partition("[")[0].partition(",")[0]
            text = f"Changes keep breaking {test}, so read that test first"
            yield _Rule(f"test {test}", text, "testing", recipe.name)
        case Cause("new_test_fails"):
            text = "Check each new test against the code; failing ones revert the change"
            yield _Rule("new tests", text, "testing")
        case Cause("guard_exit", start):
            text = f"Make sure that `{start}` passes before you finish; changes keep failing it"
            for command in recipe.commands:
                if one_line(command, 80) == start:
                    yield _Rule(f"command {one_line(command)}", text, about=one_line(command))


def _unmet_criteria(recipe: Recipe, judgment: Judgment) -> Iterator[_Rule]:
    unmet = {one_line(item.criterion) for item in judgment.criteria if not item.met}
    for criterion in map(one_line, recipe.criteria):
        if criterion in unmet or len(recipe.criteria) == 1:
            shown = one_line(criterion, 130)
            text = f"Judges keep finding this unmet, so check it before you finish: {shown}"
            yield _Rule(f"criterion {criterion}", text, about=criterion)
