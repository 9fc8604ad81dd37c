"""Whether the part of a recipe that turned an attempt down has changed since. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from improve.decide import Cause
from improve.recipe.differences import SAFE_KEYS, differing_keys
from improve.recipe.schema import Guard, Recipe
from improve.record.events import Iteration
from improve.text import one_line

_SURROUNDINGS = ("env", "setup", "copy", "sandbox")  # of every command
_COMMAND = ("measure.command", *_SURROUNDINGS)
_READING = (*_COMMAND, "goal.pattern", "goal.direction")
_TIMEOUTS = ("measure.timeout", "holdout.timeout")
_KEYS_OF_CHECKS = {
    "scope": ("scope", "protect", "--scope"),
    "measurement": ("measure.command",),
    "mutants": ("mutants",),
}


@dataclass(frozen=True)
class _Grounds:
    """The part of a recipe that a failure rests on."""

    keys: Sequence[str] = ()  # as `_settings` names them
    is_involved: Callable[[Guard], object] = lambda guard: False
    with_timeouts: bool = False  # of those guards


@dataclass(frozen=True)
class RecipeChange:
    """The recipe of an earlier run and that of a new one, each with the patterns of its --scope."""

    then: Recipe
    now: Recipe
    narrowed_then: Sequence[str] = ()
    narrowed_now: Sequence[str] = ()

    def outdates(self, attempt: Iteration) -> bool:
        """Whether the attempt might not fail in the same way today."""
        if attempt.cause:
            return self.outdates_cause(attempt.cause)
        return self._touches(_grounds_without_a_cause(attempt, self.then))

    def outdates_cause(self, cause: Cause | None) -> bool:
        """Likewise for a cause. None stands for a refusal of which nothing more is known."""
        return self._touches(_grounds_of(cause))

    @property
    def measures_or_allows_otherwise(self) -> bool:
        """A goal that only has another target does neither."""
        return bool(self._changed_keys - {*SAFE_KEYS, "goal"})

    @cached_property
    def _changed_keys(self) -> set[str]:
        before = _settings(self.then, self.narrowed_then)
        after = _settings(self.now, self.narrowed_now)
        return set(differing_keys(before, after))

    def _touches(self, grounds: _Grounds) -> bool:
        if self._changed_keys.intersection(grounds.keys):
            return True
        if "guards" not in self._changed_keys:
            return False
        # A guard that was added cannot have been the cause.
        ignored = set() if grounds.with_timeouts else {"timeout"}
        standing = [_guard_settings(guard, ignored) for guard in self.now.guards]
        involved = filter(grounds.is_involved, self.then.guards)
        return any(_guard_settings(guard, ignored) not in standing for guard in involved)


def _grounds_of(cause: Cause | None) -> _Grounds:
    match cause:
        case Cause("check", check):
            return _Grounds([f"allow.{check}", *_KEYS_OF_CHECKS.get(check, ())])
        case Cause("lost_test"):
            return _Grounds(_COMMAND, lambda guard: guard.tests)
        case Cause("new_test_fails"):
            return _Grounds(_COMMAND, lambda guard: guard.tests or _metric_of(guard) == "fail")
        case Cause("new_finding"):
            return _Grounds(["gates"], lambda guard: guard.findings)
        case Cause("guard_exit" | "other_output", start):
            keys = [f"format.{start}", *_SURROUNDINGS]
            return _Grounds(keys, lambda guard: one_line(str(guard), 80) == start)
        case Cause("metric_guard", metric):
            return _Grounds(_COMMAND, lambda guard: _metric_of(guard) == metric)
        case Cause("bad_output"):
            return _Grounds(["measure", *_SURROUNDINGS])
        case Cause("cut_short"):
            keys = [*_COMMAND, *_TIMEOUTS, "judge"]
            return _Grounds(keys, lambda guard: guard.command, with_timeouts=True)
        case Cause("machine_lost"):
            return _Grounds()
    return _Grounds([*_READING, "measure.extent", "holdout"], lambda guard: True)


def _grounds_without_a_cause(attempt: Iteration, recipe: Recipe) -> _Grounds:
    if attempt.overruled:
        return _Grounds()  # a person turned it down
    if attempt.judgment:
        met = {item.criterion for item in attempt.judgment.criteria if item.met}
        return _Grounds(["judge"], lambda guard: guard.judge and guard.judge not in met)
    match attempt.outcome:
        case "failed":
            return _Grounds(["worker", "env", "sandbox"])
        case "broken":
            return _Grounds(["measure", "holdout", "judge", *_SURROUNDINGS])
        case "unchanged" if recipe.goal.gain(0, attempt.delta or 0) > 0:
            return _Grounds([*_READING, "min_delta", "measure.noise", "measure.resolution"])
        case "unchanged" | "regressed":
            return _Grounds(_READING)
    return _grounds_of(None)


def _settings(recipe: Recipe, narrowed: Sequence[str]) -> dict[str, Any]:
    """Give a recipe's keys, and beside them the smaller parts that a failure may rest on."""
    settings = recipe.as_data()
    for section in ("measure", "holdout"):
        for key, value in settings.get(section, {}).items():
            settings[f"{section}.{key}"] = value
    for check in recipe.allow:
        settings[f"allow.{check}"] = True
    for formatter in recipe.format:
        settings[f"format.{one_line(formatter.command, 80)}"] = formatter
    goal = recipe.goal
    settings["goal.pattern"] = recipe.measure.patterns.get(goal.metric)
    settings["goal.direction"] = goal.target if goal.sign == "==" else goal.gain(0, 1)
    settings["--scope"] = list(narrowed)
    return settings


def _guard_settings(guard: Guard, ignored: set[str]) -> dict[str, Any]:
    exclude: dict[str, Any] = dict.fromkeys(ignored, True)
    return guard.model_dump(exclude=exclude | {"tests": ignored, "findings": ignored})


def _metric_of(guard: Guard) -> str | None:
    return guard.metric.metric if guard.metric else None
