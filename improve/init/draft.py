"""Suggests a goal for a measured metric, and writes the recipe's text."""

import math
from dataclasses import dataclass, field

from improve.errors import UsageError
from improve.measure.advice import quoted
from improve.measure.names import is_time, mentions, words_in
from improve.recipe.goal import Goal, typed_number
from improve.text import number, quantity

# Words in a metric's name that tell which way it should go.
_TO_ZERO = (
    *("error", "warn", "fail", "problem", "issue", "finding", "violation", "todo"),
    *("offense", "offence", "offender", "uncovered", "missed"),
)
_UP = ("cover", "coverage", "pass", "score", "accuracy", "throughput", "uptime")
_DOWN = (
    *("sec", "second", "time", "timeout", "elapsed", "duration", "latency"),
    *("size", "bytes", "memory", "loss", "complexity"),
)

_ABOUT_SPEED = (
    "#   - same_output: ./examples  # prints results for inputs that it makes from $IMPROVE_SEED",
    "# profile: ./profile  # shows the worker where the time goes",
)


@dataclass
class Draft:
    """A recipe that has its measurement, and still needs a goal and a scope."""

    name: str
    metric: str
    value: float
    source: list[str]  # the lines that say how to measure
    bundled_goal: Goal | None = None
    usual_scope: list[str] = field(default_factory=list)

    @property
    def has_room(self) -> bool:
        """Whether the usual goal is still to be reached."""
        target = self.usual_target()
        return target is None or not self.goal(target).met(self.value)

    def usual_target(self) -> str | None:
        if self.metric == "coverage":
            return number(min(100, max(80, 5 * math.floor(self.value / 5) + 5)))
        if goal := self.bundled_goal:
            return goal.sign if goal.target is None else number(goal.target)
        return self._by_name()

    def _by_name(self) -> str | None:
        is_rate = "per" in words_in(self.metric)[1:-1]
        if mentions(self.metric, *_TO_ZERO):
            return "0"
        if is_rate or mentions(self.metric, *_UP):
            return "maximize"
        return "minimize" if mentions(self.metric, *_DOWN) else None

    def goal(self, target: str) -> Goal:
        """Make the goal from `80`, `80%`, `<= 5` or `minimize`."""
        target = target.strip()
        try:
            if target.lower()[:3] in ("min", "max"):
                return Goal(self.metric, f"{target.lower()[:3]}imize")
            if target.startswith(tuple("<>=≤≥")):
                return Goal.parse(f"{self.metric} {target}")
            wanted = typed_number(target)
        except ValueError:
            raise UsageError(
                f"'{target}' is no target. Give a number, 'minimize' or 'maximize'."
            ) from None
        # Where the name does not tell, the target is taken to lie ahead.
        direction = self._by_name()
        if direction == "maximize" or (direction is None and wanted > self.value):
            return Goal(self.metric, ">=", wanted)
        return Goal(self.metric, "==" if wanted == 0 else "<=", wanted)

    def text(self, goal: Goal, scope: list[str], iterations: int | None) -> str:
        value = quantity(self.metric, self.value)
        lines = [
            f"# Try it: improve measure recipes/{self.name}.yaml",
            f"# Run it: improve run recipes/{self.name}.yaml",
            f"goal: {goal}  # it was {value} when this was written",
            *self.source,
        ]
        if scope and scope != self.usual_scope:
            lines.append(f"scope: [{', '.join(map(quoted, scope))}]  # what the worker may edit")
        if iterations is None:
            lines.append("# max_iterations: 10  # by default an agent gets 5 attempts")
        else:
            lines.append(f"max_iterations: {iterations}")
        if self.bundled_goal is None:
            lines += [
                "# guards:  # what must go on holding",
                "#   - run: make test",
                *(_ABOUT_SPEED if is_time(self.metric) else []),
                "# protect: [bench.*]  # what the worker may not edit",
                "max_cost: 5  # US dollars",
            ]
        return "\n".join([*lines, ""])
