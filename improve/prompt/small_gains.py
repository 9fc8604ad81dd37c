"""What a prompt says of noise, and of earlier changes whose gain was too small to show."""

from improve.checks.diff import Diff
from improve.checks.scope import Scope
from improve.checks.shortcuts import is_only_a_seed
from improve.decide import TOO_SMALL
from improve.git.repository import Repository
from improve.measure.pairs import what_can_be_seen
from improve.measure.reading import Reading
from improve.prompt.sections import quoted
from improve.recipe.schema import Recipe
from improve.record.events import Iteration
from improve.record.history import History
from improve.text import one_line, printable

_MOST_TRIED = 8
_MOST_OFFERED = 4
_PATCH = 4_000  # characters


def gain_needed(recipe: Recipe, best: Reading) -> list[str]:
    """Give the rule for a noisy metric, or no rule."""
    if not best.noise or not best.noise.spread:
        return []
    least, _ = what_can_be_seen(recipe.goal, best, recipe.measure.resolution)
    return [
        f"{recipe.goal.metric} is noisy here. A gain of less than about {least} is likely to be "
        "too small to tell, so aim for more."
    ]


def to_combine(history: History, repository: Repository, scope: Scope) -> list[str]:
    """Offer such changes, if they still apply and are not in the files by now."""
    offers = []
    patches: set[str] = set()
    for attempt in _too_small(history):
        assert attempt.commit
        replayed = repository.replay(attempt.commit, history.tip)
        if replayed is None:
            continue
        if is_only_a_seed(Diff(repository, history.recipe, scope, history.tip, replayed)):
            continue
        patch = printable(repository.readable_patch(history.tip, replayed))
        if patch and patch not in patches and len(patches) < _MOST_OFFERED:
            patches.add(patch)
            title = f"The change of attempt {attempt.iteration}, which is not in the files"
            offers.append(quoted(title, f"{one_line(attempt.action, 100)}\n{patch}", _PATCH))
    if not offers:
        return []
    advice = (
        "## Changes to combine\nEach of these measured a little better, but too little by itself. "
        "No guard has run on them. Combine those that you believe in, with each other or with a "
        "new change."
    )
    return [advice, *offers]


def _too_small(history: History) -> list[Iteration]:
    """List the latest few, the most promising first."""
    goal = history.recipe.goal
    # Most attempts have no cause, and comparing thousands of them would slow a long run.
    small = [it for it in history.attempts if it.cause and it.cause == TOO_SMALL]
    reverts = [it for it in small if it.verdict == "revert" and not it.overruled]
    measured = [it for it in reverts if it.commit and it.delta is not None]

    def gain(attempt: Iteration) -> float:
        value = history.value(attempt) or 0
        return goal.gain(value - (attempt.delta or 0), value)

    ahead = [attempt for attempt in measured if gain(attempt) > 0]
    return sorted(ahead[-_MOST_TRIED:], key=gain, reverse=True)
