"""What a report says of the planted bugs that no test caught."""

from improve.measure.reading import A_WRONG_VALUE, PlantedBug
from improve.record.history import History
from improve.report.content.blocks import Block, Code, Paragraph, ReportSection, Table
from improve.report.content.work import summary_of
from improve.text import count

_MOST_ROWS = 100


def listed(history: History) -> tuple[list[PlantedBug], int]:
    """Give the first hundred or so, and the number of the others."""
    if history.recipe.measure.bugs:
        summary = summary_of(history)
        return summary.missed_bugs, summary.left_out.get("missed_bugs", 0)
    bugs = [bug for keep in history.keeps for bug in keep.missed_bugs]
    return bugs[:_MOST_ROWS], len(bugs[_MOST_ROWS:])


def section(history: History) -> ReportSection | None:
    bugs, left_out = listed(history)
    why = "A few bugs were tried in each function. The tests that covered it passed with these."
    if history.recipe.measure.bugs:
        why = "Every test still passes with each of these changes to the source."
    if not bugs:
        return None
    rows = [(Code(f"{bug.path}:{bug.line}"), Code(bug.change)) for bug in bugs]
    blocks: list[Block] = [
        Paragraph(f"{why} Each is a missing assertion, or makes no difference. {A_WRONG_VALUE}"),
        Table(("Place", "Change"), rows, left_out=left_out),
    ]
    return ReportSection(
        "Planted bugs that were missed", count(len(bugs) + left_out, "bug"), blocks
    )
