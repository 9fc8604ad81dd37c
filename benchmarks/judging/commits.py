"""Offers the tests of a project's real commits, each to the source of that same commit."""

from benchmarks.judging.bench import evaluator_for, in_a_line, refused_by
from improve.errors import ImproveError
from improve.measure.flaky import by_function

ADDS_A_TEST = r"^\s*((async )?def test|(it|test)(\.each)?\()"
_MOST_MISSES = 8  # commits in a row that do not run, as those that need an older environment


def results(folder, most):
    """Yield what refused each of the latest commits that adds a test, if anything did."""
    with evaluator_for(folder) as evaluator:
        offered = misses = 0
        for commit, before in _commits_that_add_tests(evaluator):
            if offered == most or misses == _MOST_MISSES:
                return
            misses += 1
            try:
                base = evaluator.baseline(before)
            except ImproveError:
                continue
            evaluation, seconds = evaluator.judged(commit, base)
            check = refused_by(evaluation)
            if not _its_tests_pass(evaluator, evaluation, base):
                print(f"  {commit[:10]} left out: its tests do not pass here")
                continue
            print(f"  {commit[:10]} {check or '-'} {seconds:.1f}s {in_a_line(evaluation)}")
            offered += 1
            misses = 0
            yield "commit", check, seconds


def _its_tests_pass(evaluator, evaluation, base):
    """A change may have been refused before anything was run."""
    reading = evaluation.evidence.reading
    if not reading.samples and not reading.error:
        commit = evaluation.evidence.commit
        reading = evaluator.samplers.main.read(evaluator.workspace, commit, base.reading)
        evaluator.workspace.revert(base.commit)
    newly_passing = by_function(reading.passed) - by_function(base.reading.passed)
    newly_failing = by_function(reading.failed) - by_function(base.reading.failed)
    return bool(newly_passing) and not newly_failing


def _commits_that_add_tests(evaluator):
    """Yield each with a commit that has its source, but the tests of its parent."""
    repository = evaluator.workspace.repository
    only_plain_ones = "--no-merges", "--min-parents=1"
    for commit in repository.git(
        "log", *only_plain_ones, "--format=%H", f"-G{ADDS_A_TEST}"
    ).split():
        changes = repository.changes(repository.resolve(f"{commit}^"), commit)
        of_tests = [change for change in changes if evaluator.scope.allows(change.path)]
        if of_tests and _has_more_tests(repository, commit):
            before = {change.path: (change.old_mode, change.old_blob) for change in of_tests}
            yield commit, repository.compose(commit, before, "Without its tests\n")


def _has_more_tests(repository, commit):
    def tests_in(revision):
        found = repository.git("grep", "-hcE", ADDS_A_TEST, revision, ok=(0, 1))
        return sum(map(int, found.split()))

    return tests_in(commit) > tests_in(f"{commit}^")
