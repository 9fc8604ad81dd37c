"""Measures a change of test files by running only those, and merging their lines with best's."""

import re
from collections import Counter
from pathlib import PurePosixPath

from improve.checks.diff import Diff
from improve.checks.suites import changed_tests, suite_in
from improve.evaluate.sampler import Increment
from improve.evaluate.trial import Trial
from improve.measure import merge
from improve.measure.flaky import without_lines_of
from improve.measure.reading import Reading
from improve.project.tests import is_test_code, is_test_file
from improve.text import TimedStep

# A runner takes a path for a pattern, and the command does not quote it.
_PLAIN_PATH = re.compile(r"[\w./@-]+", re.ASCII)
_MOST_FILES = 200


def first_reading(trial: Trial) -> Reading:
    """Measure an attempt, unless an earlier stage has."""
    if trial.first_reading is None:
        trial.first_reading = _read_attempt(trial)
    return trial.first_reading


def _read_attempt(trial: Trial) -> Reading:
    """If this reading is merged, the trial's later ones will be too."""
    sampler = trial.samplers.main
    known = without_lines_of(trial.best.reading, trial.edited)
    if increment := _increment_of(trial):
        trial.step("Measuring the changed test files")
        part = sampler.run(trial.workspace, trial.commit, known, increment.files)
        reading = increment.merged_with(part) if _is_credible(trial, increment, part) else None
        if reading:
            trial.increment = increment
            return sampler.completed(reading, trial.commit, known)
    trial.step(TimedStep("Measuring", known.seconds))
    return sampler.read(trial.workspace, trial.commit, known)


def _increment_of(trial: Trial) -> Increment | None:
    best = trial.best.reading
    may_merge = trial.recipe.is_incremental(best.seconds) and not trial.must_be_whole
    if not may_merge or best.is_noisy or not merge.can_be_merged(best):
        return None
    paths = _changed_test_files(trial.diff)
    if not paths or len(paths) > _MOST_FILES or _would_save_no_time(trial):
        return None

    prefix = trial.diff.scope.prefix
    older = [path.removeprefix(prefix) for path in paths if path in trial.diff.old]
    before = _at_best(trial, older) if older else Reading()
    if not merge.is_part_of(best, before):
        return None
    return Increment([path.removeprefix(prefix) for path in paths], best, before)


def _changed_test_files(diff: Diff) -> list[str]:
    """List them, unless the change may matter to any other test."""
    with_tests = {file.path for file in changed_tests(diff).files if file.new.cases}
    paths = []
    for file in diff.files:
        name = PurePosixPath(file.path).name
        is_snapshot = "/__snapshots__/" in f"/{file.path}" and file.new is not None
        only_makes_a_package = name == "__init__.py" and file.old is None and file.new == b""
        if is_snapshot or only_makes_a_package:
            continue
        if file.path not in with_tests or not _is_only_a_test_file(file.path, diff):
            return []
        paths.append(file.path)
    return paths


def _is_only_a_test_file(path: str, diff: Diff) -> bool:
    if not _PLAIN_PATH.fullmatch(path) or not path.startswith(diff.scope.prefix):
        return False
    if not is_test_code(path) or PurePosixPath(path).name in ("conftest.py", "__init__.py"):
        return False
    return path not in diff.old or not _is_imported(path, diff)


def _is_imported(path: str, diff: Diff) -> bool:
    """Say whether other test code may take a base class or a fixture from this file."""
    module = re.escape(PurePosixPath(path).stem)
    pattern = rf"(import|from|require|plugins).*[^[:alnum:]_]{module}([^[:alnum:]_]|$)"
    arguments = "-zlIE", "--full-name", "-e", pattern, diff.old.commit
    found = diff.repository.git.fields("grep", *arguments, ok=(0, 1))
    others = {entry.partition(":")[2] for entry in found} - {path}
    return any(map(is_test_code, others))


def _would_save_no_time(trial: Trial) -> bool:
    """A file that was there before is run twice: without the change, and with it."""
    older_tests = sum(len(file.old.cases) for file in changed_tests(trial.diff).files)
    is_most_of_the_suite = 2 * older_tests > trial.best.reading.metrics.get("pass", 0)
    return is_most_of_the_suite and trial.recipe.incremental == "auto"


def _at_best(trial: Trial, files: list[str]) -> Reading:
    best = trial.best
    key = best.commit, *files
    if key not in trial.learned.parts_of_best:
        trial.step("Running some test files without the change")
        reading = trial.samplers.main.run(trial.workspace, best.commit, best.reading, files)
        trial.learned.parts_of_best[key] = reading
    return trial.learned.parts_of_best[key]


def _is_credible(trial: Trial, increment: Increment, part: Reading) -> bool:
    """Say whether the runner really ran these files and no others, or would have if it could."""
    if increment.before.passed:
        return True  # it ran the same ones at best
    if part.passed or part.failed:
        # A few tests may share their titles with older ones. Most do only if those ran too.
        also_at_best = Counter(part.passed) & Counter(trial.best.reading.passed)
        return 2 * also_at_best.total() <= sum(part.passed.values())
    return _runs_an_older_file(trial)


def _runs_an_older_file(trial: Trial) -> bool:
    """If the runner finds one of best's files by its path, the attempt is why no test ran."""
    old = trial.diff.old
    prefix = trial.diff.scope.prefix
    for path in old.paths:
        if path.startswith(prefix) and is_test_file(path) and _PLAIN_PATH.fullmatch(path):
            suite = suite_in(path, old.read(path))
            if suite and suite.cases:
                return bool(_at_best(trial, [path.removeprefix(prefix)]).passed)
    return False
