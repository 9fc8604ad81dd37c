"""What a report says of the edits that may change what untested code does."""

from collections.abc import Sequence

from improve.record.events import UntestedEdit
from improve.record.history import History
from improve.report.content.blocks import Code, Paragraph, ReportSection, Table
from improve.report.content.work import summary_of
from improve.text import count, one_line

_MOST_NAMED = 3


def remark(edits: Sequence[UntestedEdit], problem: str, left_out: int = 0) -> str:
    """Name the first few places, in a sentence or two."""
    total = len(edits) + left_out
    named = [one_line(str(edit), 120) for edit in edits[:_MOST_NAMED]]
    if total > len(named):
        named.append(f"and {total - len(named)} more")
    code = "the code" if problem else "untested code"
    sentence = f"{count(total, 'edit')} may change what {code} does: {'; '.join(named)}."
    return f"{sentence} Which lines the tests run is not known: {problem}." if problem else sentence


def point(history: History) -> str | None:
    edits, problem, left_out = _found(history)
    return remark(edits, problem, left_out) if edits else None


def section(history: History) -> ReportSection | None:
    """List all of the edits, unless the first screen has."""
    edits, _, left_out = _found(history)
    if len(edits) + left_out <= _MOST_NAMED:
        return None
    why = Paragraph("Passing tests may say nothing of these. The lines are those of the kept work.")
    rows = [(Code(f"{edit.path}:{edit.line}"), edit.what) for edit in edits]
    table = Table(("Place", "Edit"), rows, left_out=left_out)
    gist = count(len(edits) + left_out, "edit")
    return ReportSection("Edits that may change behaviour", gist, [why, table])


def _found(history: History) -> tuple[list[UntestedEdit], str, int]:
    if history.confirmed:
        return history.confirmed.untested, history.confirmed.coverage_problem, 0
    summary = summary_of(history)
    problem = "the run ended before that was measured"
    return summary.unchecked, problem, summary.left_out.get("unchecked", 0)
