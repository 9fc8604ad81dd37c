"""The sections that only a run with a number has."""

from improve.record.history import History
from improve.report.content.blocks import Block, Code, Section, Table
from improve.report.content.work import summary_of
from improve.report.wording import signed
from improve.text import count, quantity

_GROUPS = {"uncovered line": ("file", "Lines"), "finding": ("rule", "Where")}


def best_so_far(history: History) -> list[float]:
    """The best value as it stood after each iteration."""
    values: list[float] = []
    for it in history.iterations:
        value = history.value(it) if it.verdict in ("baseline", "keep") else None
        values += values[-1:] if value is None else [value]
    return values


def moved(history: History) -> Section | None:
    summary = summary_of(history)
    if not summary.moved:
        return None
    group, _ = _GROUPS[summary.unit]
    rows = [
        (Code(g.name), str(g.before), str(g.after), signed(g.after - (g.before or 0)))
        for g in summary.moved
    ]
    table = Table(
        (group.title(), "Before", "After", "Change"),
        rows,
        (1, 2, 3),
        summary.left_out.get("moved", 0),
    )
    return Section(
        f"Change by {group}",
        f"the {summary.unit}s of {count(len(rows) + table.left_out, group)}",
        [table],
    )


def remains(history: History) -> Section | None:
    summary, blocks, gist = summary_of(history), list[Block](), []
    if summary.remaining:
        (group, where), more = _GROUPS[summary.unit], summary.left_out.get("remaining", 0)
        rows = [(Code(gap.name), str(gap.after), Code(gap.where)) for gap in summary.remaining]
        blocks.append(
            Table((group.title(), f"{summary.unit.capitalize()}s", where), rows, (1,), more)
        )
        amount = "over " * bool(more) + count(
            sum(gap.after for gap in summary.remaining), summary.unit
        )
        gist.append(f"{amount} in {count(len(rows) + more, group)}")
    if summary.failing:
        more = summary.left_out.get("failing", 0)
        blocks.append(
            Table(("Failing test",), [(Code(name),) for name in summary.failing], left_out=more)
        )
        gist.append(count(len(summary.failing) + more, "failing test"))
    return Section("What remains", ", ".join(gist), blocks) if blocks else None


def evidence(history: History) -> list[str]:
    first, best, metric, lines = history.iterations[0], history.best, history.recipe.goal.metric, []

    def shown(value: float | None, ends: tuple[float, float] | None = None) -> str:
        span = " to ".join(quantity(metric, float(f"{end:.4g}")) for end in ends or ())
        return (
            "no reading"
            if value is None
            else quantity(metric, value) + f" (95% interval {span})" * bool(span)
        )

    if history.task:
        holds = history.confirmed and history.confirmed.holds and history.recipe.commands
        return ["The commands passed again in a clean workspace."] if holds else []
    if again := history.confirmed:
        lines.append(f"Measured again at the end: {shown(again.value, again.interval)}.")
    if first.holdout is not None:
        lines.append(f"Holdout: {shown(first.holdout)} → {shown(best.holdout)}.")
    if planted := [keep.mutants for keep in history.keeps if keep.mutants]:
        caught, total = map(sum, zip(*planted, strict=True))
        lines.append(f"The new tests caught {caught} of {count(total, 'planted bug')}.")
    if first.interval:
        lines.append(f"{metric} is noisy. Baseline: {shown(history.value(first), first.interval)}.")
        lines += [
            f"Iteration {keep.iteration}: {keep.reason}." for keep in history.keeps if keep.interval
        ]
    return lines


def price_of_gain(history: History) -> list[str]:
    goal, values = history.recipe.goal, best_so_far(history)
    if not history.task and history.cost_usd and (gain := goal.gain(values[0], values[-1])) > 0:
        return [f"${history.cost_usd / gain:.3g} per point of {goal.metric} gained"]
    return []
