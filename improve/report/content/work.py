"""The parts of a report that any run has, whatever judges its attempts."""

from collections import Counter
from typing import get_args

from improve import secrets
from improve.recipe.schema import Check, Guard
from improve.record.events import Summary
from improve.record.history import History
from improve.record.result import run_of
from improve.report.content.blocks import Bullets, Code, Paragraph, Phrase, ReportSection, Table
from improve.report.location import Location, location_of
from improve.report.phrases import cost, usage_line
from improve.text import count, duration, listing


def summary_of(history: History) -> Summary:
    if history.ended and history.ended.summary:
        return history.ended.summary
    return Summary()


def where_it_is(history: History) -> Phrase:
    """Say where the kept work is, and how to take it."""
    if not history.keeps:
        return "Nothing was kept."
    work = f"The work is {count(len(history.keeps), 'commit')} after {history.started.base[:12]}"
    location = location_of(history)
    if history.work_fails and not location.in_checkout:
        return f"{work}. It is not fit to merge. To look at it:", Code(diff_command(history))
    return placed(work, location)


def diff_command(history: History) -> str:
    return f"git diff {history.started.base[:12]} {history.head[:12]}"


def placed(work: str, location: Location) -> Phrase:
    """End a sentence about the work with its place, or with the command that takes it."""
    if not location.in_checkout:
        return f"{work}. To take it:", Code(location.merge_command)
    place = Code(location.branch) if location.branch else "the detached HEAD"
    return f"{work}, on", place


def files(history: History) -> ReportSection | None:
    summary = summary_of(history)
    if not summary.files:
        return None
    left_out = summary.left_out.get("files", 0)
    rows = [(Code(file.path), f"+{file.added}", f"−{file.removed}") for file in summary.files]
    table = Table(("File", "Added", "Removed"), rows, numeric=(1, 2), left_out=left_out)
    gist = count(len(rows) + left_out, "file")
    if summary.added or summary.removed:
        gist += f", +{summary.added} −{summary.removed}"
    return ReportSection("Files changed", gist, [table])


def reverted(history: History) -> ReportSection | None:
    attempts = [it for it in history.attempts if it.verdict == "revert"]
    if not attempts:
        return None
    outcomes = Counter(it.outcome for it in attempts)
    gist = ", ".join(f"{amount} {outcome}" for outcome, amount in outcomes.items())
    # Not a table: scripts take every line that starts with "| 3 |" for a row of the iterations.
    lines = [
        (f"Iteration {it.iteration}, {it.outcome}:", f"{it.action} —", it.reason) for it in attempts
    ]
    command = Code(f"improve show {history.run} {attempts[-1].iteration}")
    hint = Paragraph(("For the patch and the output:", command))
    return ReportSection("Reverted attempts", gist, [Bullets(lines), hint])


def checks(history: History, evidence: list[str]) -> ReportSection | None:
    recipe = history.recipe
    not_run = history.gates_not_run
    guards = [guard for guard in recipe.guards if not guard.findings and guard.title not in not_run]
    gates = [guard.title for guard in recipe.findings_guards if guard.title not in not_run]
    formatters = [it.title for it in recipe.format if it.title not in not_run]
    waived = list(dict.fromkeys(history.recipe.allow))
    unlisted = (*waived, "stability", "mutants")  # these two run only for new tests
    applied = [name for name in ("scope", "secrets", *get_args(Check)) if name not in unlisted]
    # What a person kept may have failed a check, or never reached it.
    overruled = sum(keep.overruled is not None for keep in history.keeps)
    lines: list[Phrase] = []
    tally = []
    if len(history.keeps) > overruled:
        lines.append(f"Checks passed: {', '.join(applied)}.")
        for guard in guards:
            lines.append((_how_it_passed(guard), Code(secrets.redact(str(guard)))))
        lines += _naming("Formatted with", formatters)
        lines += _naming("No new finding from", gates)
        tally.append(f"{len(applied) + len(guards) + len(formatters) + len(gates)} passed")
    if not_run:
        lines += _naming("Not run, because it failed at the baseline", not_run)
        tally.append(f"{len(not_run)} not run")
    if history.keeps:
        lines += _naming("The project's other checks, which were not run", recipe.other_checks)
    if overruled:
        changes = count(overruled, "change")
        lines.append(f"{changes} that a person kept may not have passed the checks and guards.")
    if waived:
        lines.append(f"Checks waived: {', '.join(waived)}.")
        tally.append(f"{len(waived)} waived")
    if overruled:
        tally.append(f"{overruled} overruled")
    lines += evidence
    if not lines:
        return None
    return ReportSection("Checks and guards", ", ".join(tally), [Bullets(lines)])


def _how_it_passed(guard: Guard) -> str:
    if guard.same_output:
        return "The same output, for new seeds:"
    return "Judged to be met:" if guard.judge else "Guard passed:"


def _naming(label: str, names: list[str]) -> list[Phrase]:
    return [f"{label}: {secrets.redact(listing(names, 20))}."] if names else []


def notes(history: History) -> ReportSection | None:
    final_reason = run_of(history).reason
    reasons = [ending.reason for ending in history.retired.values()]
    lines = history.notes + [reason for reason in reasons if reason != final_reason]
    if not lines:
        return None
    return ReportSection("Notes", count(len(lines), "note"), [Bullets(lines)])


def spending(history: History, price_of_gain: list[str]) -> ReportSection:
    elapsed = duration(history.elapsed)
    lines: list[Phrase] = [usage_line(name, usage) for name, usage in history.usage.items()]
    lines += price_of_gain
    lines.append(("The run", Code(history.run), f"took {elapsed}."))
    return ReportSection("Cost", f"{cost(history)}, {elapsed}", [Bullets(lines)])
