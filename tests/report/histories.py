"""Runs made of events alone, for tests of the views."""

from improve.record.events import (
    Ended,
    FileChange,
    Gap,
    Iteration,
    Note,
    Spent,
    Started,
    Summary,
    Suspect,
)
from improve.record.history import History


def history_of(values, words="Try something", metric="score", goal=">= 1000000"):
    """Make a run in which each new high is kept, and None has no reading.

    `words` go wherever outside text can.
    """
    measure = {"command": "true", "patterns": {metric: r"(\d+)"}}
    recipe = {
        "goal": f"{metric} {goal}",
        "measure": measure,
        "guards": [{"run": f"test {words.isascii()}"}],
    }
    history = History.begin(Started("run-1", recipe, "a" * 40, "main", f"log {words}"))
    history.apply(Iteration(0, "(baseline)", "baseline", metrics={metric: values[0]}))
    for number, value in enumerate(values[1:], 1):
        gains = value is not None and value > history.value(history.best)
        verdict, outcome = ("keep", "improved") if gains else ("revert", "regressed")
        metrics, suspects = (
            None if value is None else {metric: value},
            [Suspect(f"{words}{number}", words)],
        )
        row = (number, words, verdict, outcome, words, metrics, f"{number:040x}")
        history.apply(Iteration(*row, notes=[words], suspects=suspects))
    gaps = [Gap(words, 2, 1, words)]
    summary = Summary(
        [FileChange(words, 1, 2)], moved=gaps, remaining=gaps, failing=[words], folder=words
    )
    for event in (
        Note(words),
        Spent("claude", 0.5),
        Ended("max_iterations", words, f"b{words}", summary=summary),
    ):
        history.apply(event)
    return history
