"""The section on what a person told the workers while a run or a plan was going."""

from collections.abc import Sequence

from improve.report.content.blocks import Bullets, ReportSection
from improve.text import count


def section(texts: Sequence[str], prompted: int) -> ReportSection | None:
    """List the texts, of which the first `prompted` have reached a prompt."""
    if not texts:
        return None
    too_late = [f"(No prompt had this.) {text}" for text in texts[prompted:]]
    bullets = Bullets([*texts[:prompted], *too_late])
    return ReportSection("Steering", count(len(texts), "instruction"), [bullets])
