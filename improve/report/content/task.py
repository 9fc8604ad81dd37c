"""The sections that only a run with a judge has."""

from improve.record.history import History
from improve.report.content.blocks import Block, Code, Paragraph, Section, Table


def judgment(history: History) -> Section | None:
    """Of the work that was kept, or else the latest."""
    judged = [it for it in history.keeps or history.attempts if it.judgment]
    if not judged or not (found := judged[-1].judgment):
        return None
    number = judged[-1].iteration
    blocks: list[Block] = [Paragraph(f"Iteration {number}: {found.reason}")]
    if found.criteria:
        rows = [
            (item.criterion, "yes" if item.met else "no", item.evidence) for item in found.criteria
        ]
        blocks.append(Table(("Criterion", "Met", "Evidence"), rows))
    blocks.append(
        Paragraph(
            (
                "A judge is a model, and can be wrong. What it was asked is in",
                Code(f".improve/runs/{history.run}/{number}/"),
            )
        )
    )
    return Section("The judgment", found.verdict, blocks)
