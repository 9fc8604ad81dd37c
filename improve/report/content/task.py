"""The parts of a report that only a task, or a run with a judge, has."""

from improve.record.history import History
from improve.report.content.blocks import Block, Code, Listing, Paragraph, ReportSection, Table


def judgment(history: History) -> ReportSection | None:
    """Give the judgment of the work that was kept, or else the latest judgment."""
    attempts = history.keeps or history.attempts
    judged = [(it.iteration, it.judgment) for it in attempts if it.judgment]
    if not judged:
        return None
    number, found = judged[-1]
    blocks: list[Block] = [Paragraph(f"Iteration {number}: {found.reason}")]
    if found.criteria:
        rows = [
            (item.criterion, "yes" if item.met else "no", item.evidence) for item in found.criteria
        ]
        blocks.append(Table(("Criterion", "Met", "Evidence"), rows))
    caution = "A judge is a model, and can be wrong. What it was asked is in"
    blocks.append(Paragraph((caution, Code(f".improve/runs/{history.run}/{number}/"))))
    return ReportSection("The judgment", found.verdict, blocks)


def evidence(history: History) -> list[str]:
    if history.confirmed and history.confirmed.holds and history.recipe.commands:
        return ["The commands passed again in a clean workspace."]
    return []


def verification(history: History) -> ReportSection:
    caption = "This runs the checks again, and asks no judge:"
    command = Listing(caption, f"improve verify {history.run}", "sh")
    return ReportSection("Verify the claim", "from scratch", [command])
