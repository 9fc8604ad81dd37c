"""What a report says, apart from how it looks. Markdown, HTML and the terminal each draw these sections."""

from improve.record.history import History
from improve.report.content import attention, metric, task, work
from improve.report.content.blocks import Section


def findings(history: History) -> list[Section]:
    """What the run's progress lines have not already told a person who watched them."""
    return _present(
        task.judgment(history),
        metric.moved(history),
        work.files(history),
        attention.suspects(history),
        metric.remains(history),
    )


def details(history: History) -> list[Section]:
    """All that comes below the first screen."""
    return findings(history) + _present(
        attention.in_full(history),
        work.reverted(history),
        work.checks(history, metric.evidence(history)),
        work.notes(history),
        work.spending(history, metric.price_of_gain(history)),
        work.verification(history),
    )


def _present(*sections: Section | None) -> list[Section]:
    return [section for section in sections if section]
