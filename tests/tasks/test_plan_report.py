"""The report of a plan's work, drawn from its runs."""

from improve.record.events import Iteration, Started
from improve.record.history import History
from improve.report.markdown import overview_report
from improve.tasks.record import PlanRecord, TaskRun
from improve.tasks.report import PlanResult, overview
from tests.support.project import SCORE


def test_a_keep_that_the_whole_suite_took_back_is_shown_as_dropped():
    base = "a" * 40
    history = History.begin(Started("run", SCORE, base, "main", "log"))
    history.apply(Iteration(0, "(baseline)", "baseline", metrics={"score": 10}))
    history.apply(Iteration(1, "Add tests", "keep", "improved", metrics={"score": 12}, commit="b"))
    history.apply(Iteration(2, "(whole suite)", "baseline", metrics={"score": 10}, drops={1: "x"}))
    record = PlanRecord("plan", "tasks.json", "Goal", "plan", base, base, time=0, done_before=0)
    worked = PlanResult(record, [(TaskRun("T1", "run"), history)], location=None)
    assert "| dropped |" in overview_report(overview(worked))
