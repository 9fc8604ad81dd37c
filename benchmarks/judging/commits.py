"""Offers the tests of a project's real commits, each to the source of that same commit."""

from benchmarks.judging.bench import evaluator_for, in_a_line, refused_by
from improve.errors import ImproveError

ADDS_A_TEST = r"^\s*((async )?def test|(it|test)(\.each)?\()"


def results(folder, most):
    """Yield what refused each of the latest commits that adds a test, if anything did."""
    with evaluator_for(folder) as evaluator:
        repository = evaluator.workspace.repository
        log = repository.git(
            "log", "--no-merges", "--min-parents=1", "--format=%H", f"-G{ADDS_A_TEST}"
        )
        offered = 0
        for commit in log.split():
            changes = repository.changes(repository.resolve(f"{commit}^"), commit)
            of_tests = [change for change in changes if evaluator.scope.allows(change.path)]
            if offered == most:
                return
            if not of_tests or not _has_more_tests(repository, commit):
                continue
            before = {change.path: (change.old_mode, change.old_blob) for change in of_tests}
            try:
                base = evaluator.baseline(repository.compose(commit, before, "Without its tests\n"))
            except ImproveError:
                continue  # it needs an older environment
            evaluation, seconds = evaluator.judged(commit, base)
            check = refused_by(evaluation)
            print(f"  {commit[:10]} {check or '-'} {seconds:.1f}s {in_a_line(evaluation)}")
            if evaluation.decision.outcome != "broken" and check != "new_test_fails":  # likewise
                offered += 1
                yield "commit", check, seconds


def _has_more_tests(repository, commit):
    def tests_in(revision):
        found = repository.git("grep", "-hcE", ADDS_A_TEST, revision, ok=(0, 1))
        return sum(map(int, found.split()))

    return tests_in(commit) > tests_in(f"{commit}^")
