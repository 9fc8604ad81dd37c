"""The parts of a report that only a run with a metric has."""

import shlex

from improve.measure.paired_change import roughly
from improve.record.figures import before_and_after, has_pairs
from improve.record.history import History
from improve.record.result import run_of
from improve.report.content.blocks import Block, Code, Listing, Paragraph, ReportSection, Table
from improve.report.content.work import summary_of
from improve.report.phrases import signed
from improve.text import count, quantity

# By what a summary counts: what it is grouped by, and the heading of the places that remain.
_GROUPED_BY = {"uncovered line": "file", "finding": "rule"}
_PLACES_HEADING = {"uncovered line": "Lines", "finding": "Where"}


def chart_title(history: History, metric: str) -> str:
    is_the_goal = metric == history.recipe.goal.metric
    title = "The best value so far" if is_the_goal else "A guarded metric, at the best commit"
    if has_pairs(history, metric):
        return f"{title}, from paired changes"
    return title


def moved(history: History) -> ReportSection | None:
    """Tabulate the files or rules whose counts changed."""
    summary = summary_of(history)
    if not summary.moved:
        return None
    group = _GROUPED_BY[summary.unit]
    left_out = summary.left_out.get("moved", 0)
    rows = [
        (Code(gap.name), str(gap.before), str(gap.after), signed(gap.after - (gap.before or 0)))
        for gap in summary.moved
    ]
    headers = (group.title(), "Before", "After", "Change")
    table = Table(headers, rows, numeric=(1, 2, 3), left_out=left_out)
    gist = f"the {summary.unit}s of {count(len(rows) + left_out, group)}"
    return ReportSection(f"Change by {group}", gist, [table])


def remains(history: History) -> ReportSection | None:
    """Tabulate the uncovered lines, findings and failing tests that are left."""
    summary = summary_of(history)
    tables = []
    gists = []
    if summary.remaining:
        group = _GROUPED_BY[summary.unit]
        left_out = summary.left_out.get("remaining", 0)
        headers = (group.title(), f"{summary.unit.capitalize()}s", _PLACES_HEADING[summary.unit])
        rows = [(Code(gap.name), str(gap.after), Code(gap.where)) for gap in summary.remaining]
        tables.append(Table(headers, rows, numeric=(1,), left_out=left_out))
        amount = count(sum(gap.after for gap in summary.remaining), summary.unit)
        if left_out:
            amount = f"over {amount}"
        gists.append(f"{amount} in {count(len(rows) + left_out, group)}")
    if summary.failing:
        left_out = summary.left_out.get("failing", 0)
        tests = [(Code(name),) for name in summary.failing]
        tables.append(Table(("Failing test",), tests, left_out=left_out))
        gists.append(count(len(tests) + left_out, "failing test"))
    return ReportSection("What remains", ", ".join(gists), tables) if tables else None


def evidence(history: History) -> list[str]:
    metric = history.recipe.goal.metric
    baseline = history.iterations[0]
    lines = []
    again = history.confirmed
    if again and again.paired:
        changes = "; ".join(change.describe(name) for name, change in again.paired.items())
        lines.append(f"Measured again at the end, in turn with the starting commit: {changes}.")
    elif again:
        value = _reading(metric, again.value, again.interval)
        lines.append(f"Measured again at the end: {value}.")
    if baseline.holdout is not None:
        before = _reading(metric, baseline.holdout)
        after = _reading(metric, history.best.holdout)
        lines.append(f"Holdout: {before} → {after}.")
    if tallies := [keep.mutants for keep in history.keeps if keep.mutants]:
        caught = sum(caught for caught, _ in tallies)
        planted = sum(planted for _, planted in tallies)
        lines.append(f"The new tests caught {caught} of {count(planted, 'planted bug')}.")
    if baseline.interval:
        value = _reading(metric, history.value(baseline), baseline.interval)
        lines.append(f"{metric} is noisy. Baseline: {value}.")
        for keep in history.keeps:
            if keep.interval:
                lines.append(f"Iteration {keep.iteration}: {keep.reason}.")
    return lines


def _reading(metric: str, value: float | None, interval: tuple[float, float] | None = None) -> str:
    if value is None:
        return "no reading"
    if not interval:
        return quantity(metric, value)
    low, high = (roughly(metric, end) for end in interval)
    return f"{roughly(metric, value)} (95% interval {low} to {high})"


def price_of_gain(history: History) -> list[str]:
    if not history.cost_usd:
        return []
    goal = history.recipe.goal
    gain = goal.gain(*before_and_after(history))
    if gain <= 0:
        return []
    return [f"${history.cost_usd / gain:.3g} per point of {goal.metric} gained"]


def verification(history: History) -> ReportSection:
    anywhere = "From the root of any clone that has the commits:"
    blocks: list[Block] = [Listing(anywhere, _verify_command(history), "sh")]
    if not summary_of(history).recipe:
        ask = "RECIPE is the recipe that the run used. It may not be on the branch, so ask for it."
        blocks.append(Paragraph(ask))
    blocks.append(Listing("Where the run was made:", f"improve verify {history.run}", "sh"))
    return ReportSection("Verify the claim", "measure both commits again, from scratch", blocks)


def _verify_command(history: History) -> str:
    """Write the command for a reviewer who has the commits but not the journal."""
    run = run_of(history)
    summary = summary_of(history)
    words = ["improve", "verify", "--recipe", summary.recipe or "RECIPE", "--goal", run.goal]
    if history.recipe.changed_since:
        words += ["--changed-since", history.recipe.changed_since[:12]]
    words += ["--base", run.base[:12], "--head", run.head[:12]]
    if run.result == "ACHIEVED":
        words += ["--require", "goal"]
    settings = [f"{name}={shlex.quote(value)}" for name, value in summary.variables.items()]
    command = " ".join([*settings, shlex.join(words)])
    return f"cd {shlex.quote(summary.folder)} && {command}" if summary.folder else command
