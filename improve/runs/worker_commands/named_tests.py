"""improve-check with arguments: finds the tests that they name, and runs only those.

An argument is only compared with the project's own paths and test names. None reaches a command.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from improve.checks.diff import Version
from improve.checks.suites import suite_in
from improve.evaluate.evidence import Evidence
from improve.evaluate.some_tests import SomeTests
from improve.files import within
from improve.measure.reading import Reading
from improve.measure.titles import ReportedNames
from improve.project.tests import is_test_code
from improve.recipe.measure import Measure
from improve.recipe.schema import Recipe
from improve.runs.worker_commands.mailbox import ClientAnswer, ClientRequest, RequestRefused
from improve.source import language_of
from improve.text import clip, count, listing, one_line, paragraphs
from improve.workers.base import CHECK_COMMAND
from improve.workspace.base import Workspace

_SEPARATOR = re.compile(r"::| > | › ")
_LONGEST_OUTPUT = 12_000  # characters


@dataclass(frozen=True)
class _Test:
    """A test, by the name that chooses it and by the file that holds it."""

    name: str
    path: str | None  # from the run's folder
    parts: list[str]  # its groups and its own title

    def is_called(self, wanted: list[str]) -> bool:
        """Whether these are its title, or some of its groups, or both."""
        if wanted == [" ".join(self.parts)]:  # as Mocha prints it
            return True
        starts = range(len(self.parts))
        return any(self.parts[start : start + len(wanted)] == wanted for start in starts)


def choose_tests(
    request: ClientRequest, workspace: Workspace, commit: str, best: Evidence
) -> SomeTests:
    measure, whole = _test_runner(workspace.recipe, best)
    finder = _Finder(workspace, Version(workspace.repository, commit), whole)
    tests: list[_Test] = []
    files: list[str] = []
    are_all_files = True
    for argument in request.arguments:
        first, *rest = _SEPARATOR.split(_without_parameters(argument))
        paths = finder.files_at(within(request.folder / first, workspace.tree.root), first)
        wanted = rest if paths else [first, *rest]
        found = list(finder.tests(paths, wanted))
        if not found and (wanted or not paths):
            raise RequestRefused(
                f"no test or test file is called '{one_line(argument, 200)}'. Give a file, a "
                "folder, a test's name, or FILE::NAME. There are no options"
            )
        tests += found
        files += [test.path for test in found if test.path] if wanted else paths
        are_all_files = are_all_files and not wanted

    names = list(dict.fromkeys(test.name for test in tests))
    chosen = SomeTests(measure, whole, names, [f"./{path}" for path in dict.fromkeys(files)])
    return chosen.by_their_files() if are_all_files else chosen


def run_chosen(tests: SomeTests, workspace: Workspace, commit: str) -> ClientAnswer:
    """Succeed if some tests pass, and none fails."""
    with workspace.measuring(commit) as (site, side_effects):
        reading = tests.run(site)
    if side_effects.wrong_copy:
        reading = replace(reading, error=side_effects.wrong_copy)

    # By their names, since pytest counts a test twice if its clean-up fails too.
    failed = len(reading.failed) or int(reading.metrics.get("fail", 0))
    passed = int(reading.metrics.get("pass", sum(reading.passed.values())))
    summary = f"{count(passed, 'test')} passed, and {failed} failed."
    if reading.error:
        summary = f"The tests could not be run: {reading.error}"
    elif reading.failed:
        summary += f" Failed: {listing(list(reading.failed), 10)}"
    remark = _about_other_tests(tests, reading)
    text = paragraphs([clip(reading.output.strip(), _LONGEST_OUTPUT), remark, summary])
    return ClientAnswer(text, succeeded=not reading.error and passed > 0 and not failed)


def _about_other_tests(tests: SomeTests, reading: Reading) -> str:
    if not tests.measure.only:
        return "This recipe cannot choose tests, so all of them ran."
    chosen = set(map(_without_parameters, tests.names))
    ran = {_without_parameters(name) for name in reading.passed if name in tests.whole.passed}
    if not tests.is_by_file and not ran.issubset(chosen):
        return "Other tests ran too, since the runner chooses them by the words of their titles."
    return ""


def _test_runner(recipe: Recipe, best: Evidence) -> tuple[Measure, Reading]:
    """Give the command that runs the tests, and best's reading by it."""
    runners = [(recipe.measure, best.reading)] if "fail" in recipe.measure.metrics else []
    for guard in recipe.guards:
        if guard.tests:
            runners.append((guard.tests, best.tests.get(guard.tests.command, Reading())))
    if not runners:
        raise RequestRefused(
            "this recipe has no test runner that can be given tests. "
            f"Run {CHECK_COMMAND} without arguments, which runs all of its commands"
        )
    return next((runner for runner in runners if runner[0].only), runners[0])


def _without_parameters(name: str) -> str:
    """Cut `test_add[1-2]` short, but not a title such as `handles [] and {}`."""
    return re.sub(r"(?s)^(\S*\w)\[.*", r"\1", name)


class _Finder:
    """Finds tests in the source, which has the new ones, and among the names in best's reading."""

    def __init__(self, workspace: Workspace, version: Version, whole: Reading) -> None:
        self._prefix = workspace.repository.prefix
        self._version = version
        self._reported = list(
            dict.fromkeys(map(_without_parameters, [*whole.passed, *whole.failed]))
        )
        self._by_title = ReportedNames(self._reported)
        inside = [path for path in version.paths if path.startswith(self._prefix)]
        paths = [path.removeprefix(self._prefix) for path in inside]
        self._files = sorted(path for path in paths if language_of(path) or is_test_code(path))

    def files_at(self, from_root: str | None, as_typed: str) -> list[str]:
        """List the files that a path names, from where it was typed or from the run's folder."""
        places = [posixpath.normpath(as_typed)] if as_typed else []
        if from_root and as_typed:
            places.insert(0, posixpath.relpath(f"/{from_root}", f"/{self._prefix}"))
        for place in places:
            if place in self._files:
                return [place]
            below = [it for it in self._files if place == "." or it.startswith(f"{place}/")]
            if with_tests := [path for path in below if any(self._in_source(path, ""))]:
                return with_tests
        return []

    def tests(self, paths: list[str], wanted: list[str]) -> Iterator[_Test]:
        """Yield those that are called `wanted`, in these files or, without any, in all."""
        word = max(re.findall(r"\w+", " ".join(wanted[-1:])), key=len, default="")
        found = [test for path in paths or self._files for test in self._in_source(path, word)]
        for name in self._reported:  # such as doctests, and tests that a class inherits
            first, *rest = _SEPARATOR.split(name)
            if first in (paths or self._files):
                found.append(_Test(name, first, rest))
            elif not paths:
                found.append(_Test(name, None, [first, *rest]))
        return (test for test in found if not wanted or test.is_called(wanted))

    def _in_source(self, path: str, word: str) -> Iterator[_Test]:
        """Yield a file's tests. It is parsed only if it holds the word."""
        content = self._version.read(self._prefix + path) or b""
        suite = suite_in(path, content) if word.encode() in content else None
        for case in suite.cases if suite else []:
            parts = _SEPARATOR.split(case.name)
            if path.endswith(".py"):
                yield _Test("::".join([path, *parts]), path, parts)
                continue
            for name in self._by_title.of(case.title) or [case.title.own]:
                yield _Test(name, path, parts)
