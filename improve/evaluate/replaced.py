"""Lets new tests take the place of old ones, if they catch the planted bugs that those caught."""

from dataclasses import replace

from improve.checks.suites.cases import Case
from improve.decide import Cause, Decision
from improve.errors import ImproveError
from improve.evaluate.bug_runs import NotPlanted
from improve.evaluate.caught import CaughtBugs
from improve.evaluate.evidence import Evaluation
from improve.evaluate.incremental import first_reading
from improve.evaluate.mutants import new_and_edited_tests
from improve.evaluate.some_tests import SomeTests
from improve.evaluate.trial import Trial
from improve.measure.reading import PlantedBug
from improve.measure.titles import ReportedNames
from improve.text import count, listing, one_line

MOST_BUGS = 5_000  # in the whole project. Only those that the old tests reach take any time
MOST_SECONDS = 30  # for each side. The bugs come in a shuffled order, so those tried are a sample
_MOST_LISTED = 10


def unless_a_catch_is_lost(
    trial: Trial, evaluation: Evaluation, old_tests: list[Case]
) -> Evaluation:
    """Refuse a change whose new tests miss a planted bug that `old_tests` caught."""
    try:
        noticed, lost = _noticed_and_lost(trial, old_tests)
    except ImproveError as error:
        return _refused(evaluation, old_tests, [f"Planted bugs cannot tell what is lost: {error}"])
    if lost:
        prefix = trial.diff.scope.prefix
        lines = [f"No new test notices: {prefix}{bug}" for bug in lost[:_MOST_LISTED]]
        return _refused(evaluation, old_tests, lines)
    return evaluation.with_notes(
        f"tests: {old_tests[0].path} has new tests in place of {_names(old_tests)}. They catch the "
        f"same {count(len(noticed), 'planted bug')}; check that no case is lost"
    )


def _noticed_and_lost(
    trial: Trial, old_tests: list[Case]
) -> tuple[list[PlantedBug], list[PlantedBug]]:
    """Give the bugs that the old tests notice, and those of them that the new tests do not."""
    limits = {"bugs": MOST_BUGS, "timeout": MOST_SECONDS}
    measure = trial.recipe.measure.model_copy(update=limits)
    planter = CaughtBugs(measure, trial.diff.repository, trial.samplers.scratch_copy, trial.step)
    bugs = planter.drawn(trial.diff.old, trial.best.reading)
    if len(bugs) == MOST_BUGS:
        raise NotPlanted("the project is too large")

    before = planter.fates(bugs, trial.best.commit, _only(old_tests, trial), may_stop=True)
    noticed = [bug for bug in bugs if before.get(bug.planted) in ("caught", "crashed")]
    if not noticed:
        raise NotPlanted("the old tests notice no bug")

    reading = first_reading(trial)
    new_tests = new_and_edited_tests(trial, SomeTests.all_of(trial.recipe.measure, reading))
    if not new_tests.names:
        raise NotPlanted("no new test passes")
    after = planter.fates(noticed, trial.commit, new_tests, may_stop=True)
    if not after:
        raise NotPlanted("the new tests are too slow")
    lost = [bug for bug, fate in after.items() if fate not in ("caught", "crashed")]
    return list(after), sorted(lost)


def _only(old_tests: list[Case], trial: Trial) -> SomeTests:
    everything = SomeTests.all_of(trial.recipe.measure, trial.best.reading)
    passing = ReportedNames(everything.names)
    names = [passing.of(test.title) for test in old_tests]
    failing = ReportedNames(trial.best.reading.failed)
    if not any(names) or any(failing.of(test.title) for test in old_tests):
        raise NotPlanted("an old test does not pass")
    prefix = trial.diff.scope.prefix
    files = {f"./{test.path.removeprefix(prefix)}" for test in old_tests}
    return replace(everything, names=sorted(set().union(*names)), files=sorted(files))


def _refused(evaluation: Evaluation, old_tests: list[Case], lines: list[str]) -> Evaluation:
    place = f"{old_tests[0].path}:{old_tests[0].line}"
    reason = f"tests: {place} deletes {_names(old_tests)}; keep every existing test"
    decision = Decision("rejected", reason, Cause("check", "tests"))
    return replace(evaluation, decision=decision, output="\n".join(lines))


def _names(tests: list[Case]) -> str:
    return listing([one_line(test.name, 80) for test in tests], 2)
