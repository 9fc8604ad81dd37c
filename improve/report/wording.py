"""The phrases and commands that every view of a run shares."""

import shlex

from improve.record.events import Iteration
from improve.record.history import History, Usage
from improve.record.result import run_of
from improve.text import count, quantity


def value_of(history: History, iteration: Iteration) -> str:
    value = history.value(iteration)
    if history.task and iteration.judgment:
        return iteration.judgment.verdict
    if history.task:
        return "pass" if value else "fail" if iteration.iteration else "-"
    return "-" if value is None else quantity(history.recipe.goal.metric, value)


def signed(change: float) -> str:
    return f"{'+' if change > 0 else ''}{quantity('', change)}"


def value_name(history: History) -> str:
    return "result" if history.task else history.recipe.goal.metric


def headline(history: History) -> str:
    if history.task:
        return f"{'Passed' if history.keeps else 'No pass'} in {count(len(history.attempts), 'attempt')}"
    metric = history.recipe.goal.metric
    before, after = (
        value_of(history, iteration) for iteration in (history.iterations[0], history.best)
    )
    if not history.keeps:
        tried = f", after {count(len(history.attempts), 'attempt')}" if history.attempts else ""
        return f"{metric} stays at {before}{tried}"
    return f"{metric} {before} → {after}, with {len(history.keeps)} of {count(len(history.attempts), 'attempt')} kept"


def cost(history: History) -> str:
    if history.unpriced:
        return f"at least ${history.spent:.2f}" if history.spent else "unknown"
    return f"${history.spent:.2f}"


def dollars(amount: float | None) -> str:
    return "cost unknown" if amount is None else f"${amount:.{4 if 0 < amount < 0.01 else 2}f}"


def usage_line(name: str, usage: Usage) -> str:
    known = usage.input_tokens and usage.output_tokens is not None
    tokens = f", {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out" if known else ""
    return f"{name}: {count(usage.calls, 'call')}, {dollars(usage.cost_usd)}{tokens}"


def verify_command(history: History) -> str:
    """For a reviewer who has the commits but not the journal. RECIPE stands for a recipe that they lack."""
    run, summary = run_of(history), history.ended.summary if history.ended else None
    words = [
        "improve",
        "verify",
        "--recipe",
        (summary and summary.recipe) or "RECIPE",
        "--goal",
        run.goal,
    ]
    words += ["--base", run.base[:12], "--head", run.head[:12]]
    words += ["--require", "goal"] if run.result == "ACHIEVED" else []
    return (
        f"cd {shlex.quote(summary.folder)} && " if summary and summary.folder else ""
    ) + shlex.join(words)
