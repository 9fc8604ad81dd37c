"""The report, in Markdown."""

import re
import shlex

from tabulate import tabulate

from improve.record.escape import for_markdown
from improve.record.events import Iteration
from improve.record.history import History
from improve.record.result import Run, run_of
from improve.text import count, duration, quantity


def report(history: History) -> str:
    run = run_of(history)
    handovers = [ending.reason for ending in history.retired.values() if ending.reason != run.reason]
    sections = [
        "## Improve Loop Report",
        f"### Goal\n{run.goal}",
        f"### Result: {run.result}",
        f"{for_markdown(headline(history))}. {for_markdown(run.reason, 600)}",
        f"### Iterations\n{_table(history)}",
        _bullets("Reverted", [f"{_label(it)} {it.outcome}: {it.reason}" for it in _reverted(history)]),
        _bullets("Worth a look", [f"{_label(it)} {note}" for it in history.keeps for note in _worth_a_look(it)]),
        _suspects(history),
        _bullets("Evidence", _evidence(history)),
        _bullets("Notes", history.notes + handovers),
        f"### Work\n{_work(history, run)}",
        _bullets("Cost", _usage(history)),
        f"### Log\nRecorded in {for_markdown(history.log)}",
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def headline(history: History) -> str:
    metric = history.recipe.goal.metric
    before, after = (_value(history, iteration) for iteration in (history.iterations[0], history.best))
    if not history.keeps:
        tried = f", after {count(len(history.attempts), 'attempt')}" if history.attempts else ""
        return f"{metric} stays at {before}{tried}"
    return f"{metric} {before} → {after}, with {len(history.keeps)} of {count(len(history.attempts), 'attempt')} kept"


def cost(history: History) -> str:
    if history.unpriced:
        return f"at least ${history.spent:.2f}" if history.spent else "unknown"
    return f"${history.spent:.2f}"


def _value(history: History, iteration: Iteration) -> str:
    value = history.value(iteration)
    return "-" if value is None else quantity(history.recipe.goal.metric, value)


def _label(iteration: Iteration) -> str:
    return f"Iteration {iteration.iteration}:" if iteration.verdict == "keep" else f"Iteration {iteration.iteration},"


def _worth_a_look(keep: Iteration) -> list[str]:
    return [keep.reason, *keep.notes] if keep.overruled or keep.salvaged else keep.notes


def _suspects(history: History) -> str:
    latest = {suspect.test: (it, suspect) for it in history.attempts for suspect in it.suspects}
    parts = ["### Suspected bugs\nThese new tests failed and were left out. Each is wrong, or has found a bug."]
    for it, suspect in latest.values():
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", suspect.patch))])
        title = f"{for_markdown(suspect.test)} (`improve show {history.run} {it.iteration}`)"
        parts.append(f"{title}\n\n{fence}diff\n{suspect.patch.rstrip()}\n{fence}")
    return "\n\n".join(parts) if latest else ""


def _usage(history: History) -> list[str]:
    """Only where a model was involved."""
    lines = []
    for worker, usage in history.usage.items():
        if usage.cost_usd or usage.input_tokens:
            price = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
            known = usage.input_tokens is not None and usage.output_tokens is not None
            tokens = f", {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out" if known else ""
            lines.append(f"{worker}: {count(usage.calls, 'call')}, {price}{tokens}")
    before, after = (history.value(it) or 0 for it in (history.iterations[0], history.best))
    if history.cost_usd and (gain := history.recipe.goal.gain(before, after)) > 0:
        lines.append(f"${history.cost_usd / gain:.3g} per point of {history.recipe.goal.metric} gained")
    return lines


def _evidence(history: History) -> list[str]:
    recipe, first, best = history.recipe, history.iterations[0], history.best
    metric, lines = recipe.goal.metric, []

    def shown(value: float | None, ends: tuple[float, float] | None = None) -> str:
        span = (
            " (95% interval {} to {})".format(*(quantity(metric, float(f"{end:.4g}")) for end in ends)) if ends else ""
        )
        return "no reading" if value is None else quantity(metric, value) + span

    if first.interval:
        lines.append(f"{metric} is noisy. Baseline: {shown(history.value(first), first.interval)}.")
        lines += [f"Iteration {keep.iteration}: {keep.reason}." for keep in history.keeps if keep.interval]
    if again := history.confirmed:
        lines.append(f"Measured again at the end: {shown(again.value, again.interval)}.")
    if first.holdout is not None:
        lines.append(f"Holdout: {shown(first.holdout)} → {shown(best.holdout)}.")
    if planted := [keep.mutants for keep in history.keeps if keep.mutants]:
        caught, total = map(sum, zip(*planted, strict=True))
        lines.append(f"The new tests caught {caught} of {count(total, 'planted bug')}.")
    if recipe.allow:
        lines.append(f"Checks waived: {', '.join(recipe.allow)}.")
    return lines


def _reverted(history: History) -> list[Iteration]:
    return [attempt for attempt in history.attempts if attempt.verdict == "revert"]


def _table(history: History) -> str:
    metric = history.recipe.goal.metric
    headers = ["#", "Action", for_markdown(metric[0].upper() + metric[1:]), "Verdict"]
    rows = [
        [str(it.iteration), for_markdown(it.action), _value(history, it), it.verdict if it.iteration else "-"]
        for it in history.iterations
    ]
    # Unpadded, so that a row can be matched by a script and a long action does not widen every line.
    lines = [tabulate([row], tablefmt="orgtbl", disable_numparse=True) for row in [headers, *rows]]
    rule = "|" + "|".join("-" * (len(header) + 2) for header in headers) + "|"
    return "\n".join([lines[0], rule, *lines[1:]])


def _bullets(title: str, items: list[str]) -> str:
    return "\n".join([f"### {title}", *(f"- {for_markdown(item, 600)}" for item in items)]) if items else ""


def merge_command(history: History) -> str:
    return f"git merge {shlex.quote((history.ended and history.ended.branch) or history.head)}"


def _work(history: History, run: Run) -> str:
    commits = count(len(history.keeps), "commit")
    if not history.keeps:
        where = "Nothing was kept."
    elif history.started.in_place:
        where = f"{commits} on {for_markdown(run.branch or 'the detached HEAD')}, after {run.base[:12]}."
    else:
        where = f"{commits} on top of {run.base[:12]}. To take the work: `{merge_command(history)}`"
    where += f"\n- To check the claim from scratch: `improve verify {run.run}`" if history.keeps else ""
    return f"- {where}\n- Run `{run.run}` took {duration(history.elapsed)}. Cost: {cost(history)}."
