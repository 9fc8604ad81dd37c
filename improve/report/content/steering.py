"""The section on what a person told the workers while a run or a plan was going."""

from collections.abc import Sequence

from improve.report.content.blocks import Bullets, ReportSection
from improve.text import count


def section(texts: Sequence[str]) -> ReportSection | None:
    if not texts:
        return None
    return ReportSection("Steering", count(len(texts), "instruction"), [Bullets(texts)])
