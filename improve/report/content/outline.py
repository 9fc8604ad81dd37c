"""Which sections a run's report has, and in what order."""

from improve.record.history import History
from improve.record.result import steering_of
from improve.report.content import attention, metric, missed_bugs, steering, task, untested, work
from improve.report.content.blocks import ReportSection
from improve.report.wording import wording_for


def findings(history: History) -> list[ReportSection]:
    """List the sections that tell more than the run's progress lines did."""
    return _present(
        steering.section(steering_of(history), history.steering_prompted),
        task.judgment(history),
        metric.moved(history),
        work.files(history),
        attention.all_bugs(history),
        attention.suspects(history),
        missed_bugs.section(history),
        metric.remains(history),
    )


def details(history: History) -> list[ReportSection]:
    """List every section that comes below the first screen."""
    wording = wording_for(history)
    return findings(history) + _present(
        untested.section(history),
        attention.all_remarks(history),
        attention.flaky(history),
        work.reverted(history),
        work.checks(history, wording.evidence()),
        work.notes(history),
        work.spending(history, wording.price_of_gain()),
        wording.verification() if history.has_work_to_offer else None,
    )


def _present(*sections: ReportSection | None) -> list[ReportSection]:
    return [section for section in sections if section]
