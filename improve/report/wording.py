"""All that the views say differently of a run with a metric and of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from improve.measure.paired_change import roughly
from improve.recipe.schema import Kind
from improve.record.events import Iteration
from improve.record.figures import before_and_after, confirmed_change, has_pairs
from improve.record.history import History
from improve.report.content import metric, task
from improve.report.content.blocks import ReportSection
from improve.report.phrases import signed
from improve.text import PERCENTAGES, count, quantities, quantity


@dataclass(frozen=True)
class Wording(ABC):
    """How the views speak of one run. `wording_for` chooses the subclass."""

    history: History
    has_chart: ClassVar[bool]
    announces_baseline: ClassVar[bool]  # in the progress lines

    @abstractmethod
    def value_name(self) -> str:
        """Name the column that holds each iteration's value."""

    @abstractmethod
    def value(self, iteration: Iteration) -> str:
        """Give an iteration's value, or "-" if it has none."""

    @abstractmethod
    def delta(self, iteration: Iteration) -> str:
        """Give an iteration's change against best. It is empty if there is none to show."""

    @abstractmethod
    def more_columns(self) -> dict[str, Callable[[Iteration], str]]:
        """Give what else a table of the iterations shows, by heading."""

    @abstractmethod
    def progress_value(self, iteration: Iteration) -> str:
        """Give the value for a progress line, padded so that the lines align."""

    @abstractmethod
    def progress_reason(self, iteration: Iteration) -> str:
        """Say, below a progress line, why the attempt got its verdict."""

    @abstractmethod
    def headline(self) -> str:
        """Say how the run went, in a line without a full stop."""

    @abstractmethod
    def page_heading(self) -> tuple[str, str]:
        """Give the HTML page's heading: its plain start, and its bold end if it has one."""

    @abstractmethod
    def evidence(self) -> list[str]:
        """List what supports the result, beyond the checks and guards."""

    @abstractmethod
    def price_of_gain(self) -> list[str]:
        """Give a line on what the gain cost, or no line."""

    @abstractmethod
    def verification(self) -> ReportSection:
        """Say how to verify the work that was kept."""


class MetricWording(Wording):
    """Speaks of a run as a number that moves."""

    has_chart = True
    announces_baseline = True

    def value_name(self) -> str:
        return self.history.recipe.goal.metric

    def value(self, iteration: Iteration) -> str:
        return self._value_of(self.value_name(), iteration)

    def _value_of(self, name: str, iteration: Iteration) -> str:
        value = (iteration.metrics or {}).get(name)
        if value is None:
            return "-"
        is_noisy = iteration.interval or name in iteration.paired
        return roughly(name, value) if is_noisy else quantity(name, value)

    def delta(self, iteration: Iteration) -> str:
        if paired := iteration.paired.get(self.value_name()):
            return paired.shown
        delta = iteration.delta
        if delta and self.value_name() in PERCENTAGES:
            delta = round(delta, 2) if abs(delta) >= 0.1 else delta
        return signed(delta) if delta else ""

    def more_columns(self) -> dict[str, Callable[[Iteration], str]]:
        columns: dict[str, Callable[[Iteration], str]] = {}
        if has_pairs(self.history, self.value_name()):
            columns["Best beside it"] = self._best_beside
            columns["Change, at 95%"] = self._interval
        for name in self.history.recipe.guarded_metrics:
            columns[name] = partial(self._guarded, name)
        return columns

    def _best_beside(self, iteration: Iteration) -> str:
        paired = iteration.paired.get(self.value_name())
        return roughly(self.value_name(), paired.before) if paired else "-"

    def _interval(self, iteration: Iteration) -> str:
        paired = iteration.paired.get(self.value_name())
        return paired.shown_interval if paired else "-"

    def _guarded(self, name: str, iteration: Iteration) -> str:
        value = self._value_of(name, iteration)
        paired = iteration.paired.get(name)
        return f"{value} ({paired.shown})" if paired else value

    def progress_value(self, iteration: Iteration) -> str:
        shown = self.value(iteration)
        if delta := self.delta(iteration):
            shown += f" ({delta})"
        return f"{self.value_name()} {shown:<13}"

    def progress_reason(self, iteration: Iteration) -> str:
        return f"{iteration.outcome}: {iteration.reason}"

    def headline(self) -> str:
        change = " ".join(self.page_heading())
        attempts = count(len(self.history.attempts), "attempt")
        if self.history.keeps:
            return f"{change}, with {len(self.history.keeps)} of {attempts} kept"
        return f"{change}, after {attempts}" if self.history.attempts else change

    def page_heading(self) -> tuple[str, str]:
        history = self.history
        name = self.value_name()
        if not history.keeps:
            return f"{name} stays at", self.value(history.iterations[0])
        if name not in history.best.paired and not confirmed_change(history, name):
            before, after = self._baseline_and_best()
            return f"{name} {before} →", after

        before, after = (roughly(name, value) for value in before_and_after(history))
        if change := confirmed_change(history, name):
            return f"{name} {before} →", f"{after} ({change.shown_interval} at 95%)"
        return f"{name} {before} →", f"about {after}"

    def _baseline_and_best(self) -> tuple[str, str]:
        rows = self.history.iterations[0], self.history.best
        before, after = map(self.history.value, rows)
        if before is None or after is None or any(row.interval for row in rows):
            return self.value(rows[0]), self.value(rows[1])
        return quantities(self.value_name(), before, after)

    def evidence(self) -> list[str]:
        return metric.evidence(self.history)

    def price_of_gain(self) -> list[str]:
        return metric.price_of_gain(self.history)

    def verification(self) -> ReportSection:
        return metric.verification(self.history)


class TaskWording(Wording):
    """Speaks of a run as a task that passes or fails, and hides its metric of 0 or 1."""

    has_chart = False
    announces_baseline = False

    def value_name(self) -> str:
        return "result"

    def value(self, iteration: Iteration) -> str:
        if iteration.judgment:
            return iteration.judgment.verdict
        if self.history.value(iteration):
            return "pass"
        return "fail" if iteration.iteration else "-"

    def delta(self, iteration: Iteration) -> str:
        return ""

    def more_columns(self) -> dict[str, Callable[[Iteration], str]]:
        return {}

    def progress_value(self, iteration: Iteration) -> str:
        return self.value(iteration).ljust(len("partial"))

    def progress_reason(self, iteration: Iteration) -> str:
        return iteration.reason

    def headline(self) -> str:
        result = "Passed" if self.history.keeps else "No pass"
        return f"{result} in {count(len(self.history.attempts), 'attempt')}"

    def page_heading(self) -> tuple[str, str]:
        return self.headline(), ""

    def evidence(self) -> list[str]:
        return task.evidence(self.history)

    def price_of_gain(self) -> list[str]:
        return []

    def verification(self) -> ReportSection:
        return task.verification(self.history)


_WORDINGS: dict[Kind, type[Wording]] = {"metric": MetricWording, "task": TaskWording}


def wording_for(history: History) -> Wording:
    return _WORDINGS[history.recipe.kind](history)


def headline(history: History) -> str:
    return wording_for(history).headline()
