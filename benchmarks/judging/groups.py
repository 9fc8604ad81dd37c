"""Offers a project's own tests in groups of ten, as they are and with weakened assertions."""

import random
from pathlib import PurePosixPath

from benchmarks.judging.bench import evaluator_for, in_a_line, refused_by
from benchmarks.judging.weaken import weakened
from improve.checks.diff import FileDiff, Version
from improve.checks.suites import suite_in
from improve.checks.suites.excise import content_without
from improve.git.repository import ABSENT
from improve.measure.titles import ReportedNames
from improve.project.tests import is_test_code, is_test_file
from improve.source import language_of

SIZE = 10
_OF_TESTS = ("mutants", "assertions", "tests")


def results(folder, most):
    """Yield the kind of each group, what refused it, and the seconds that judging it took."""
    with evaluator_for(folder) as evaluator:
        repository = evaluator.workspace.repository
        head = repository.head()
        files = _test_files(Version(repository, head))
        passing = ReportedNames(evaluator.baseline(head).reading.passed)
        in_the_suite = {path: it for path, it in files.items() if _is_run(path, it, passing)}
        first, *groups = _groups(in_the_suite)
        deleted = dict.fromkeys(files, (ABSENT, "0" * len(head)))
        bare = repository.compose(head, deleted, "Without tests\n")

        def commit_of(parent, path, content):
            return repository.compose(parent, {path: ("100644", repository.store(content))}, path)

        # One test is there from the start, so that loading the project is no gain.
        path, [test, *_] = first
        start = commit_of(bare, _beside(path), _only(path, files[path], [test]))
        bases = {"real": evaluator.baseline(start)}
        version = Version(repository, bare)
        for helper in (it for it in version.paths if language_of(it) and is_test_code(it)):
            if (weak := weakened(helper, version.read(helper))) != version.read(helper):
                start = commit_of(start, helper, weak)
        bases["weak"] = evaluator.baseline(start)

        random.Random(1).shuffle(groups)
        for path, tests in groups[:most]:
            real = _only(path, files[path], tests)
            for kind, content in (("real", real), ("weak", weakened(path, real))):
                base = bases[kind]
                evaluation, seconds = evaluator.judged(commit_of(base.commit, path, content), base)
                if rest := _without_failing(path, content, evaluation):
                    evaluation, seconds = evaluator.judged(commit_of(base.commit, path, rest), base)
                print(f"  {kind} {path}:{tests[0].line} {seconds:.1f}s {in_a_line(evaluation)}")
                check = refused_by(evaluation)
                if evaluation.decision.outcome != "improved" and check not in _OF_TESTS:
                    break  # it adds no coverage, or it does not run by itself
                yield kind, check, seconds


def _test_files(version):
    contents = {path: version.read(path) for path in version.paths if is_test_file(path)}
    return {path: it for path, it in contents.items() if _outermost(path, it)}


def _is_run(path, content, passing):
    """A folder of benchmarks may look like tests too. A title with a * cannot be looked up."""
    return any("*" in it.title.own or passing.of(it.title) for it in _outermost(path, content))


def _outermost(path, content):
    """Leave out subtests, which go with the test that they are in."""
    suite = suite_in(path, content)
    tests = []
    for test in suite.cases if suite else ():
        if test.rows and not (tests and test.rows.start in tests[-1].rows):
            tests.append(test)
    return tests


def _groups(files):
    for path, content in files.items():
        tests = _outermost(path, content)
        for start in range(0, len(tests), SIZE):
            yield path, tests[start : start + SIZE]


def _only(path, content, tests):
    lines = {test.line for test in tests}
    others = [test for test in _outermost(path, content) if test.line not in lines]
    return content_without(FileDiff(path, None, content), others)


def _beside(path):
    file = PurePosixPath(path)
    return str(file.with_name(f"test_first_{file.name}"))


def _without_failing(path, content, evaluation):
    """Two equal values may differ in type, so a weakened test may fail. A run would drop it."""
    failed = ReportedNames(evaluation.evidence.reading.failed)
    tests = _outermost(path, content)
    failing = [test for test in tests if failed.of(test.title)]
    if not 0 < len(failing) < len(tests):
        return None
    return content_without(FileDiff(path, None, content), failing)
