"""The prompt for an attempt at a goal with a metric."""

import re

from improve.checks.diff import Version
from improve.checks.scope import Scope
from improve.measure.reading import Reading
from improve.prompt import sections
from improve.prompt.target import Target, choose_target
from improve.prompt.writer import Prompt, PromptWriter
from improve.recipe.schema import Guard, Recipe
from improve.recipe.worker import WorkerSpec
from improve.record.history import History
from improve.text import clip, decode, metrics_line, one_line

# The most characters of each part.
_INSTRUCTIONS = 8_000
_OUTPUT = 8_000
_DETAIL = 4_000
_COMMAND = 500

_TINY_GAIN = 0.02  # of the way still to go
_FINDING = re.compile(r"(?:\./)?([^\s:]+):\d+[:\s]")


class MetricPromptWriter(PromptWriter):
    """Tells a worker the goal, where to start, the rules, and what has been tried."""

    def _write(self, worker: WorkerSpec, best: Reading, slot: int, width: int) -> Prompt:
        history = self.journal.history
        recipe = history.recipe
        target = self._target(best, slot)
        best_output = _within_scope(self._output_of(history.best.iteration), self.scope)
        parts = [
            f"Make one focused change to this project that moves it toward the goal: {recipe.goal}",
            clip(recipe.prompt.strip(), _INSTRUCTIONS),
            _side_by_side(slot, width, target),
            _runtimes(self.project.runtimes),
            f"## Where to start\n{one_line(target.instruction, 1000)}" if target else "",
            sections.quoted("In detail", target.detail, _DETAIL) if target else "",
            f"## Current metrics\n{one_line(metrics_line(history.best.metrics or {}), 1000)}",
            sections.editable(self.scope),
            _rules(recipe),
            sections.quoted("Output of the measurement", best_output, _OUTPUT),
            sections.earlier_runs(history),
            sections.earlier_attempts(history, _held_work(history)),
            _change_of_course(history),
            self._last_failure(),
            f"## When you are done\n{self.closing}",
        ]
        return Prompt(sections.joined(parts), target.name if target else None)

    def _target(self, best: Reading, rank: int) -> Target | None:
        history = self.journal.history
        prefix = self.scope.prefix
        version = Version(self.repository, history.head)
        paths = version.paths if best.uncovered else []  # listing them is slow in a large project
        files = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]

        def read(path: str) -> str:
            return decode(version.read(prefix + path) or b"")

        metric = history.recipe.goal.metric
        return choose_target(metric, best, history.attempts, self.scope, files, read, rank)

    def _last_failure(self) -> str:
        last = self.journal.history.iterations[-1]
        if last.outcome not in ("rejected", "broken"):
            return ""
        output = self._output_of(last.iteration)
        return sections.quoted("Output for the last attempt", output, _DETAIL)


def _side_by_side(slot: int, width: int, target: Target | None) -> str:
    if width == 1:
        return ""
    own = f"Rank the likely changes, and make number {slot + 1}."
    if target:
        own = "Keep to the target below."
    return (
        f"{width} attempts run at once, and their changes will be combined. "
        f"{own} Touch as few files as you can."
    )


def _runtimes(runtimes: list[str]) -> str:
    if not runtimes:
        return ""
    return f"The project supports {' and '.join(runtimes)}, so use nothing newer."


def _rules(recipe: Recipe) -> str:
    least = f" by at least {recipe.min_delta}" if recipe.min_delta.amount else ""
    rules = [
        f"The runner measures it with: {clip(recipe.measure.command, _COMMAND)}",
        f"It is kept only if {recipe.goal.metric} improves{least}. "
        "Your own account of it is not evidence.",
    ]
    if recipe.measure.passed:
        rules.append("Every test that passes now must still pass.")
    for guard in recipe.guards[:20]:
        rules.append(f"This {_demand(guard)}: {clip(str(guard), _COMMAND)}")
    rules.append(
        "Earn the number: do not silence a tool, weaken a test or change how the measuring is done."
    )
    return "\n".join(["## How the change is judged", *(f"- {rule}" for rule in rules)])


def _demand(guard: Guard) -> str:
    if guard.run:
        return "must exit 0"
    if guard.tests:
        return "must show no new failure"
    if guard.judge:
        return "must hold, as a judge reads the diff"
    return "must hold"


def _within_scope(output: str, scope: Scope) -> str:
    """Leave out the findings outside the scope, provided that there are some within it."""
    lines = output.split("\n")
    paths = [found[1] if found else None for found in map(_FINDING.match, lines)]
    allowed = {path for path in set(paths) if path and scope.allows(scope.prefix + path)}
    if allowed:
        pairs = zip(lines, paths, strict=True)
        lines = [line for line, path in pairs if path is None or path in allowed]
    return "\n".join(line[:500] for line in lines)


def _held_work(history: History) -> str:
    if history.tip == history.head:
        return ""
    return (
        "The metrics and output above are those to beat. "
        "The files also hold what was left in place."
    )


def _change_of_course(history: History) -> str:
    last = history.iterations[-1]
    if last.outcome == "unchanged" and last.commit:
        return "The last attempt gained nothing. Take a different approach, not a variation of it."

    value = history.value(last)
    if last.verdict == "keep" and last.delta and value is not None:
        way_to_go = abs((history.recipe.goal.target or 0) - value)
        if abs(last.delta) < _TINY_GAIN * way_to_go:
            return (
                "The last gain was tiny for the way still to go. "
                "Take a different approach, with more at stake."
            )
    return ""
