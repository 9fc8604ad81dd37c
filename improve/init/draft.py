"""A recipe in the making, and its text."""

import math
import re
from dataclasses import dataclass, field

from improve.errors import UsageError
from improve.measure.advice import quoted
from improve.recipe.goal import Goal, typed_number
from improve.text import number, quantity

_TO_ZERO = re.compile(
    r"(?:^|_)(?:error|warn|fail|problem|issue|finding|violation|todo|offen|uncovered|missed)"
)
_UP = re.compile(r"_per_|(?:^|_)(?:cover|pass|score|accuracy|throughput|uptime)")
_DOWN = re.compile(
    r"(?:^|_)(?:sec|time|elapsed|duration|latency|size|bytes|memory|loss|complexity)"
)


@dataclass
class Draft:
    name: str
    metric: str
    value: float
    source: list[str]  # the lines that say how to measure
    bundled_goal: Goal | None = None
    usual_scope: list[str] = field(default_factory=list)

    def usual_target(self) -> str | None:
        if self.metric == "coverage":
            return number(min(100, max(80, 5 * math.floor(self.value / 5) + 5)))
        if goal := self.bundled_goal:
            return goal.sign if goal.target is None else number(goal.target)
        return self._by_name()

    def _by_name(self) -> str | None:
        guesses = ((_TO_ZERO, "0"), (_UP, "maximize"), (_DOWN, "minimize"))
        return next((target for words, target in guesses if words.search(self.metric)), None)

    def goal(self, target: str) -> Goal:
        """From `80`, `80%`, `<= 5` or `minimize`."""
        target = target.strip()
        try:
            if target.lower()[:3] in ("min", "max"):
                return Goal(self.metric, f"{target.lower()[:3]}imize")
            if target.startswith(tuple("<>=≤≥")):
                return Goal.parse(f"{self.metric} {target}")
            aim = typed_number(target)
        except ValueError:
            raise UsageError(
                f"'{target}' is no target. Give a number, 'minimize' or 'maximize'."
            ) from None
        direction = (
            self._by_name()
        )  # where the name does not tell, the target is taken to lie ahead
        if direction == "maximize" or (direction is None and aim > self.value):
            return Goal(self.metric, ">=", aim)
        return Goal(self.metric, "==" if aim == 0 else "<=", aim)

    def text(self, goal: Goal, scope: list[str], iterations: int | None) -> str:
        lines = [
            f"# Try it: improve measure recipes/{self.name}.yaml",
            f"# Run it: improve run recipes/{self.name}.yaml",
            f"goal: {goal}  # it was {quantity(self.metric, self.value)} when this was written",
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
                "max_cost: 5  # US dollars",
            ]
        return "\n".join([*lines, ""])
