"""Memory and our own runs: the lessons that go into one, and the causes of the reverts that come out of it."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from improve.errors import ImproveError
from improve.memory import lessons, levels
from improve.memory.sighting import PREFERENCE, REVERT, Sighting
from improve.memory.store import Store, path_for
from improve.recipe.schema import Recipe
from improve.record.events import Iteration
from improve.record.history import History
from improve.record.journal import Journal, runs
from improve.text import one_line

_NOT_A_WORKERS = ("git", "communication")  # the runner commits, and nobody reads a worker's reply
# By the check that refused the change: a topic, and the rule.
_CHECKS = {
    "scope": (
        "",
        "Check that a file may be edited before you touch it; one stray edit reverts the whole change",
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


def relevant(folder: Path, recipe: Recipe) -> tuple[str, list[str]]:
    """The text for this recipe's prompts, and the keys of the lessons in it."""
    with Store(path_for(str(folder)), patience=1) as store:
        applied = lessons.applied(store, time.time())
    subjects = {"", recipe.name, *map(one_line, [*recipe.commands, *recipe.criteria])}
    waived = {f"revert check {check}" for check in recipe.allow}
    fitting = [
        it
        for it in applied
        if it.about in subjects and it.topic not in _NOT_A_WORKERS and it.key not in waived
    ]
    return levels.for_prompt(sorted(fitting, key=lambda it: (not it.about, it.kind != PREFERENCE)))


def learn_from_run(folder: Path, history: History) -> int:
    """Returns how much new evidence there was. Learning from a run twice changes nothing."""
    told = [it for it in history.attempts if it.commit and not _had_no_prompt(history, it)]
    sightings, carried = (
        [found for it in told for found in _sightings(history, it)],
        history.started.lesson_keys,
    )
    if not sightings and not (carried and told):
        return 0
    with Store(path_for(str(folder)), write=True, patience=2) as store:
        if told:
            kept = sum(it.verdict != "revert" for it in told) / len(told)
            store.note_use(carried, history.run, int(history.started.time), kept)
        return store.add(sightings)


def learn_from_runs(folder: Path) -> int:
    added = 0
    for place in runs(folder):
        with suppress(ImproveError):  # `improve log` reports a damaged journal
            added += learn_from_run(folder, Journal.read(place).history)
    return added


def _had_no_prompt(history: History, attempt: Iteration) -> bool:
    return attempt.worker == "offer" or history.recipe.worker[attempt.worker_index].is_fixer


def _sightings(history: History, attempt: Iteration) -> Iterator[Sighting]:
    if attempt.verdict == "keep" or attempt.overruled:
        return
    when = datetime.fromisoformat(attempt.timestamp.replace("Z", "+00:00")).timestamp()
    for key, topic, text, about in _causes(history.recipe, attempt):
        yield Sighting(
            id=f"{history.run}/{attempt.iteration}",
            kind=REVERT,
            key=f"revert {key}",
            text=text,
            conversation=history.run,
            time=when,
            topic=topic,
            quote=f"improve show {history.run} {attempt.iteration}",  # the reason itself may quote source code
            about=about,
        )


def _causes(recipe: Recipe, attempt: Iteration) -> Iterator[tuple[str, str, str, str]]:
    """A key, a topic, a rule and what it is about. A change that merely gained nothing teaches no rule."""
    reason, check = attempt.reason, attempt.reason.partition(": ")[0]
    if attempt.judgment:
        unmet = {one_line(item.criterion) for item in attempt.judgment.criteria if not item.met}
        for criterion in map(one_line, recipe.criteria):
            if criterion in unmet or len(recipe.criteria) == 1:
                rule = f"Judges keep finding this unmet, so check it before you finish: {one_line(criterion, 130)}"
                yield f"criterion {criterion}", "", rule, criterion
    elif check in _CHECKS:
        yield f"check {check}", *_CHECKS[check], ""
    elif lost := re.match(r"\d+ tests? no longer pass(?:es)?: ([^,\[]{1,130})(?:[,\[]|$)", reason):
        yield (
            f"test {lost[1]}",
            "testing",
            f"Changes keep breaking {lost[1]}, so read that test first",
            recipe.name,
        )
    elif re.match(r"\d+ new tests? fail", reason):
        yield (
            "new tests",
            "testing",
            "Check each new test against the code; failing ones revert the change",
            "",
        )
    for command in recipe.commands:
        if re.match(rf"the (guard|check) '{re.escape(one_line(command, 80))}' exited", reason):
            rule = f"Make sure that `{one_line(command, 80)}` passes before you finish; changes keep failing it"
            yield f"command {one_line(command)}", "", rule, one_line(command)
