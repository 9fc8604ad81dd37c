"""Which reverted attempts are worth another try. Pure."""

from improve.decide import CHANCE, CUT_SHORT
from improve.record.events import Iteration
from improve.record.history import History

# What these checks refuse is the source of the gain, or is not to be quoted.
_NO_SLIP = ("measurement", "suppressions", "tests", "secrets")


def latest_round(history: History, width: int) -> list[Iteration]:
    """List as many of the latest attempts as may have been made at once."""
    most = max(width, history.started.jobs)
    return [row for row in history.iterations[-most:] if row.verdict != "baseline"]


def near_misses(history: History, width: int) -> list[Iteration]:
    """List the latest attempts that lost only for a slip, and that nobody has tried to mend."""
    latest = latest_round(history, width)
    mended = {attempt.mends for attempt in latest}
    return [it for it in latest if it.iteration not in mended and _is_near_miss(it, history)]


def may_be_offered_again(attempt: Iteration, history: History) -> bool:
    """Whether chance or the machine may have caused its revert, so that a repeat is measured."""
    if attempt.verdict != "revert" or attempt.cause not in (CHANCE, CUT_SHORT):
        return False
    return history.reverted_before(attempt.tree) is None


def _is_near_miss(attempt: Iteration, history: History) -> bool:
    if attempt.verdict != "revert" or attempt.outcome not in ("rejected", "broken"):
        return False
    if not attempt.commit or attempt.overruled or attempt.mends is not None:
        return False
    if history.recipe.worker[attempt.worker_index].is_fixer:
        return False
    same = history.reverted_before(attempt.tree)
    if same and same.iteration != attempt.iteration:
        return False  # it has had its chance
    return _could_have_gained(attempt, history) and _can_be_mended(attempt)


def _could_have_gained(attempt: Iteration, history: History) -> bool:
    value = history.value(attempt)
    if value is None or attempt.delta is None:
        return True  # it was not measured
    if attempt.cause and attempt.cause.kind == "new_test_fails":
        return True  # the test may have failed before it reached its lines
    return history.recipe.goal.gain(value - attempt.delta, value) > 0


def _can_be_mended(attempt: Iteration) -> bool:
    if attempt.cause:
        return attempt.cause.kind != "check" or attempt.cause.subject not in _NO_SLIP
    # Of the refusals without a cause, the holdout's is one that the worker is to learn nothing of.
    return attempt.outcome == "broken" or bool(attempt.judgment)
