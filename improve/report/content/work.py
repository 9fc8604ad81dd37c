"""The sections that any run has, whatever judges its attempts."""

from typing import get_args

from improve import secrets
from improve.recipe.schema import Check
from improve.record.events import Summary
from improve.record.history import History
from improve.record.result import run_of
from improve.report.content.blocks import (
    Block,
    Bullets,
    Code,
    Listing,
    Paragraph,
    Phrase,
    Section,
    Table,
)
from improve.report.location import location_of
from improve.report.wording import cost, usage_line, verify_command
from improve.text import count, duration


def summary_of(history: History) -> Summary:
    return (history.ended and history.ended.summary) or Summary()


def whereabouts(history: History) -> Phrase:
    if not history.keeps:
        return "Nothing was kept."
    location = location_of(history)
    work = f"The work is {count(len(history.keeps), 'commit')} after {history.started.base[:12]}"
    if not location.in_checkout:
        return f"{work}. To take it:", Code(location.merge_command)
    return f"{work}, on", Code(location.branch) if location.branch else "the detached HEAD"


def files(history: History) -> Section | None:
    summary = summary_of(history)
    if not summary.files:
        return None
    rows = [(Code(file.path), f"+{file.added}", f"−{file.removed}") for file in summary.files]
    table = Table(("File", "Added", "Removed"), rows, (1, 2), summary.left_out.get("files", 0))
    lines = f", +{summary.added} −{summary.removed}" if summary.added or summary.removed else ""
    return Section("Files changed", count(len(rows) + table.left_out, "file") + lines, [table])


def reverted(history: History) -> Section | None:
    attempts = [it for it in history.attempts if it.verdict == "revert"]
    if not attempts:
        return None
    outcomes = [it.outcome for it in attempts]
    gist = ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in dict.fromkeys(outcomes))
    # Not a table: scripts take every line that starts with "| 3 |" for a row of the iterations.
    lines = [
        (f"Iteration {it.iteration}, {it.outcome}:", f"{it.action} —", it.reason) for it in attempts
    ]
    hint = (
        "For the patch and the output:",
        Code(f"improve show {history.run} {attempts[-1].iteration}"),
    )
    return Section("Reverted attempts", gist, [Bullets(lines), Paragraph(hint)])


def checks(history: History, evidence: list[str]) -> Section | None:
    recipe, lines = history.recipe, list[Phrase]()
    waived = list(dict.fromkeys(recipe.allow))
    applied = [
        name for name in ("scope", "secrets", *get_args(Check)) if name not in (*waived, "mutants")
    ]
    # A person's keep may have failed one of them, or never reached it. `mutants` has its own line of evidence.
    overruled = sum(keep.overruled is not None for keep in history.keeps)
    if judged := len(history.keeps) > overruled:
        lines.append(f"Checks passed: {', '.join(applied)}.")
        lines += [
            (
                "Judged to be met:" if guard.judge else "Guard passed:",
                Code(secrets.redact(str(guard))),
            )
            for guard in recipe.guards
        ]
    if overruled:
        lines.append(
            f"{count(overruled, 'change')} that a person kept may not have passed the checks and guards."
        )
    if waived:
        lines.append(f"Checks waived: {', '.join(waived)}.")
    tally = {
        "passed": judged * (len(applied) + len(recipe.guards)),
        "waived": len(waived),
        "overruled": overruled,
    }
    gist = ", ".join(f"{amount} {word}" for word, amount in tally.items() if amount)
    return (
        Section("Checks and guards", gist, [Bullets([*lines, *evidence])])
        if lines or evidence
        else None
    )


def notes(history: History) -> Section | None:
    reason = run_of(history).reason
    lines = history.notes + [
        ending.reason for ending in history.retired.values() if ending.reason != reason
    ]
    return Section("Notes", count(len(lines), "note"), [Bullets(lines)]) if lines else None


def spending(history: History, yields: list[str]) -> Section:
    lines = [usage_line(name, usage) for name, usage in history.usage.items()]
    took = ("The run", Code(history.run), f"took {duration(history.elapsed)}.")
    return Section(
        "Cost", f"{cost(history)}, {duration(history.elapsed)}", [Bullets([*lines, *yields, took])]
    )


def verification(history: History) -> Section | None:
    if not history.keeps:
        return None
    if history.task:
        again = Listing(
            "This runs the checks again, and asks no judge:", f"improve verify {history.run}", "sh"
        )
        return Section("Verify the claim", "from scratch", [again])
    blocks: list[Block] = [
        Listing("From the root of any clone that has the commits:", verify_command(history), "sh")
    ]
    if not summary_of(history).recipe:
        blocks.append(
            Paragraph(
                "RECIPE is the recipe that the run used. It may not be on the branch, so ask for it."
            )
        )
    blocks.append(Listing("Where the run was made:", f"improve verify {history.run}", "sh"))
    return Section("Verify the claim", "measure both commits again, from scratch", blocks)
