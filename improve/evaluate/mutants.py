"""The `mutants` check: new tests must catch small bugs in the lines that they newly cover."""

import time
from dataclasses import dataclass, replace

from improve.bugs.choose import in_new_lines
from improve.bugs.credit import Credit, credit_for, only_looks_covered
from improve.bugs.find import Function, functions_of
from improve.bugs.plant import forms_for
from improve.checks.suites import changed_tests
from improve.decide import Cause, Decision, decide
from improve.errors import ImproveError
from improve.evaluate import second_look
from improve.evaluate.bug_runs import BugRuns, NotPlanted, bug_runs
from improve.evaluate.evidence import Evaluation
from improve.evaluate.some_tests import SomeTests
from improve.evaluate.trial import Trial
from improve.measure.flaky import by_function, function_of
from improve.measure.reading import Reading
from improve.measure.titles import ReportedNames
from improve.text import count, listing, one_line

MOST_FUNCTIONS = 30  # those with the most new lines
MOST_SECONDS = 60  # for the bugs that one run tries, and again for those that need their own
MOST_BUILDS = 12  # in Go and Rust, where each bug needs one
_MOST_LISTED = 40


@dataclass(frozen=True)
class _Tried:
    credit: Credit
    catchers: set[str]
    has_lines_not_run: bool
    needed_older_tests: bool = False  # since the changed ones do not run all of the lines


def judged_by_planted_bugs(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Refuse a gain whose tests earn no credit, or little."""
    reading = evaluation.evidence.reading
    covered = _newly_covered(trial, reading)
    if not covered or _asserts_against_a_survivor(trial.best.reading, reading):
        return evaluation

    # Loading a file covers its top level. That counts only if nothing else is gained.
    functions = [function for function in covered if function.line]
    top_levels = [function for function in covered if not function.line]
    try:
        tried = _try(trial, reading, functions)
        is_judged = tried.credit.caught or tried.credit.missed
        only_loads = not is_judged and not any(it.has_lines_below_its_header for it in functions)
        if only_loads:
            tried = _try(trial, reading, top_levels)
    except ImproveError as error:
        problem = str(error).partition("\n")[0].rstrip(".")
        if isinstance(error, NotPlanted) and _pass_only_as_measured(trial, reading):
            why = (
                f"the tests now pass only in the run that measures coverage. Without it, {problem}"
            )
            return _refused(evaluation, why)
        return evaluation.with_notes(f"mutants: no bug could be planted: {problem}")

    if tried.needed_older_tests:
        if not trial.is_alone:
            return replace(evaluation, in_doubt=True)
        looked = second_look.at_gained_lines(trial, reading)
        if looked.attempt.unsteady_lines != reading.unsteady_lines:
            decision = decide(trial.recipe, looked.best, looked.attempt)
            evaluation = replace(evaluation.with_reading(looked.attempt), decision=decision)
            if decision.outcome != "improved":
                return evaluation
            return judged_by_planted_bugs(trial, evaluation)

    if tried.credit.caught or tried.credit.missed:
        return _judged(trial, evaluation, tried)
    if only_loads and (path := _with_untested_functions(trial, reading, top_levels)):
        why = f"{path} is now loaded, but none of its functions is called. Test what they do"
        return _refused(evaluation, why)
    return evaluation.with_notes(
        "mutants: no planted bug could show whether these tests check anything, so read them"
    )


def _newly_covered(trial: Trial, after: Reading) -> list[Function]:
    before = trial.best.reading
    if before.uncovered is None or after.uncovered is None:
        return []
    covered = []
    for path in sorted(after.uncovered.keys() - trial.edited):  # there, lines have moved
        if path in before.uncovered and before.uncovered[path] == after.uncovered[path]:
            continue
        functions = _functions_in(trial, path)
        # A file that nothing loaded may be missing from a report.
        was_uncovered = before.uncovered.get(path, {n for it in functions for n in it.lines})
        covered += in_new_lines(functions, set(was_uncovered) - set(after.uncovered[path]))
    return sorted(covered, key=lambda function: len(function.lines), reverse=True)


def _functions_in(trial: Trial, path: str) -> list[Function]:
    return functions_of(trial.diff.new, trial.diff.scope.prefix, path)


def _asserts_against_a_survivor(best: Reading, reading: Reading) -> bool:
    """Where caught bugs are the metric, such a test has earned its place."""
    return bool(best.bugs and reading.bugs and set(best.bugs.missed) & set(reading.bugs.caught))


def _with_untested_functions(trial: Trial, after: Reading, loaded: list[Function]) -> str | None:
    assert after.uncovered is not None
    for path in (top_level.path for top_level in loaded):
        _, *functions = _functions_in(trial, path)
        if any(not function.lines.isdisjoint(after.uncovered[path]) for function in functions):
            return trial.diff.scope.prefix + path
    return None


def _try(trial: Trial, reading: Reading, functions: list[Function]) -> _Tried:
    """Use the changed tests or, if something else covers the lines, all that were measured."""
    functions = [function for function in functions if function.bugs][:MOST_FUNCTIONS]
    if not functions:
        return _Tried(credit_for([], {}), set(), has_lines_not_run=False)
    everything = SomeTests.all_of(trial.recipe.measure, reading)
    if trial.increment:
        everything = everything.in_files(trial.increment.files)
    changed = new_and_edited_tests(trial, everything)
    if changed.names:
        try:
            tried = _try_with(changed, trial, functions)
        except NotPlanted:
            pass  # they may not run by themselves
        else:
            if tried.credit.is_good or not tried.has_lines_not_run:
                return tried
            return replace(_try_with(everything, trial, functions), needed_older_tests=True)
    return _try_with(everything, trial, functions)


def new_and_edited_tests(trial: Trial, everything: SomeTests) -> SomeTests:
    matching = changed_tests(trial.diff).matching
    cases = [*matching.added, *matching.edited]
    passing = ReportedNames(everything.names)
    names = {name for case in cases for name in passing.of(case.title)}
    new = by_function(everything.whole.passed) - by_function(trial.best.reading.passed)
    names |= {name for name in everything.names if function_of(name) in new}
    files = {file.path for file in changed_tests(trial.diff).files if file.new.cases}
    prefix = trial.diff.scope.prefix
    paths = sorted(f"./{path.removeprefix(prefix)}" for path in files)
    return replace(everything, names=sorted(names), files=paths)


def _try_with(tests: SomeTests, trial: Trial, functions: list[Function]) -> _Tried:
    bugs = [bug for function in functions for bug in function.bugs]
    workspace = trial.samplers.scratch_copy(trial.best.commit)
    with bug_runs(workspace, trial.commit, tests, bugs, trial.step) as runs:
        runs.try_together(MOST_SECONDS, for_credit=functions)
        _try_the_rest(runs, functions)
        credit = credit_for(functions, runs.fates)
        if credit.is_too_low or not credit.lines:
            _require_passing(runs.control.reading, trial.best.reading, tests)
    has_lines_not_run = any(only_looks_covered(it, runs.fates) for it in functions)
    return _Tried(credit, runs.catchers, has_lines_not_run)


def _try_the_rest(runs: BugRuns, functions: list[Function]) -> None:
    """Give each bug that is left a run of its own, until its function has earned its credit."""
    deadline = time.monotonic() + MOST_SECONDS
    builds = 0
    for function in functions:
        if builds >= MOST_BUILDS or time.monotonic() > deadline:
            return  # a function is left out whole, since a few of its bugs would wrong it
        for bug in function.bugs:
            has_earned = any(runs.fates.get(it) == "caught" for it in function.bugs)
            if not has_earned and bug not in runs.fates:
                runs.try_alone(bug, for_credit=True)
                builds += not forms_for(function.path).has_switch


def _require_passing(control: Reading, best: Reading, tests: SomeTests) -> None:
    """A new test that cannot bear the planted code may be the one that would catch the bugs."""
    new = by_function(tests.whole.passed) - by_function(best.passed)
    if failing := [name for name in control.failed if function_of(name) in new]:
        raise NotPlanted(f"{one_line(failing[0], 120)} fails with no bug turned on")
    if not control.metrics.get("pass"):
        raise NotPlanted("no test ran")


def _pass_only_as_measured(trial: Trial, reading: Reading) -> bool:
    """Find whether the attempt's tests fail in the scratch copy as it is, and best's do not."""
    workspace = trial.samplers.scratch_copy(trial.best.commit)

    def pass_there(commit: str, whole: Reading) -> bool:
        with workspace.measuring(commit) as (site, _):
            again = SomeTests.all_of(trial.recipe.measure, whole).run(site)
        return not again.error and not by_function(again.failed) - by_function(whole.failed)

    if pass_there(trial.commit, reading):
        return False
    return pass_there(trial.best.commit, trial.best.reading)


def _judged(trial: Trial, evaluation: Evaluation, tried: _Tried) -> Evaluation:
    credit = tried.credit
    prefix = trial.diff.scope.prefix
    missed = [replace(bug, path=prefix + bug.path) for bug in credit.missed[:_MOST_LISTED]]
    tally = len(credit.caught), len(credit.caught) + len(credit.missed)
    evidence = replace(evaluation.evidence, mutants=tally, missed_bugs=missed)
    evaluation = replace(evaluation, evidence=evidence)
    if credit.is_good:
        if len(credit.missed) <= 2 * len(credit.caught):
            return evaluation
        few = f"the new tests catch {tally[0]} of {count(tally[1], 'planted bug')}"
        return evaluation.with_notes(f"mutants: {few}; they miss {missed[0]}")

    share = (
        f"the new tests catch bugs in only {credit.earned} of the {credit.lines} lines that they "
        "newly cover"
    )
    if not credit.is_too_low:
        return evaluation.with_notes(f"mutants: {share}; they miss {missed[0]}")

    place = f"{missed[0].path}:{missed[0].line}"
    if not credit.earned:
        share = (
            f"the new tests noticed none of {count(len(credit.missed), 'bug')} planted in the "
            "lines that they newly cover"
        )
    advice = "Assert the exact results of that code, and the message of each error"
    evaluation = _refused(evaluation, f"{place} {share}. {advice}")
    idle = _tests_that_earn_nothing(trial, evaluation.evidence.reading, tried.catchers)
    if not credit.earned or not idle:
        return evaluation
    sentence = f"{listing([one_line(name, 120) for name in idle])}, which caught no planted bug"
    evidence = replace(evaluation.evidence, to_leave_out=dict.fromkeys(idle, sentence))
    return replace(evaluation, evidence=evidence, may_salvage=True)


def _tests_that_earn_nothing(trial: Trial, reading: Reading, catchers: set[str]) -> list[str]:
    passing = ReportedNames(reading.passed)
    catching = ReportedNames(catchers)
    added = changed_tests(trial.diff).matching.added
    idle = [case for case in added if not catching.of(case.title)]
    names = [name for case in idle for name in passing.of(case.title)[:1]]
    return list(dict.fromkeys(map(function_of, names)))


def _refused(evaluation: Evaluation, why: str) -> Evaluation:
    decision = Decision("rejected", f"mutants: {why}", Cause("check", "mutants"))
    lines = [f"Not noticed: {bug}" for bug in evaluation.evidence.missed_bugs]
    return replace(evaluation, decision=decision, output="\n".join(lines))
