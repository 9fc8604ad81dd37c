"""Puts passing docstring examples under test, a module at a time, the largest gain first."""

import fnmatch
import itertools
import os
import posixpath
from collections import Counter
from pathlib import Path

from improve.checks.scope import aim_matcher
from improve.files import within
from improve.project.tests import PYTEST_FILES, is_test_code
from improve.recipe.worker import WorkerSpec
from improve.text import count, decode, listing
from improve.workers.base import Bill, Job, Work
from improve.workers.failures import Exhausted
from improve.workers.fixers.examples import Documented, documented
from improve.workers.fixers.rules import THE_REST, reverted
from improve.workers.fixers.trial import ExampleTrial, TrialResult

_PASSES = 5  # an example that passes half the time gets through once in 32


class Doctest:
    """The `doctest` worker."""

    name = "doctest"
    reports_cost = True

    def __init__(self, spec: WorkerSpec) -> None:
        self.spec = spec
        self._settings: dict[str, list[str]] = {}
        self._tried: dict[str, TrialResult] = {}

    def bill(self, scratch: Path) -> Bill:
        return Bill(0)

    def edit(self, job: Job) -> Work:
        job.untrusted.run(["git", "ls-files", "-z", "--", "*.py"], self.spec.timeout, split=True)
        tracked = os.fsdecode(job.untrusted.stdout.read_bytes()).split("\0")[:-1]
        if modules := _waiting(job, tracked):
            trial = ExampleTrial(job, self.spec.timeout)
            self._settings = self._settings or trial.settings()
            if module := self._choose(job, modules, tracked, trial):
                return self._write(job, module, self._file(job, module, tracked))
        raise Exhausted(
            "No more passing docstring examples would cover a new line. "
            f"{reverted(job.earlier)}{THE_REST}"
        )

    def _choose(
        self, job: Job, modules: list[Documented], tracked: list[str], trial: ExampleTrial
    ) -> Documented | None:
        """Find the module with the most to gain, and run only those that could be it."""
        while True:
            module = min(modules, key=lambda module: (-self._gain(job, module), module.path))
            if not self._gain(job, module):
                return None
            tried = self._tried.setdefault(module.path, TrialResult(module.docstrings))
            if tried.passes >= _PASSES:
                return module
            file = self._file(job, module, tracked)
            passes = _PASSES if tried.passes else 1
            trial.sift(module, tried, file, self._settings["flags"], passes)

    def _gain(self, job: Job, module: Documented) -> int:
        """Count the lines that a module's examples newly cover: all, until they have been run."""
        if job.best.uncovered is None:
            lines = set(range(1, module.source.count("\n") + 2))
        else:
            lines = set(job.best.uncovered[module.path])
        if module.path in self._tried:
            lines &= self._tried[module.path].reached()
        return len(lines)

    def _file(self, job: Job, module: Documented, tracked: list[str]) -> str:
        """Choose a free name that pytest collects, in the topmost test folder within the scope."""
        patterns = [posixpath.basename(pattern) for pattern in self._settings["files"]]
        stem = "_".join(module.module.split(".")[1:]) or module.module
        shapes = [shape for shape in PYTEST_FILES if _matches(shape.replace("*", stem), patterns)]
        shapes += [pattern for pattern in patterns if pattern.count("*") == 1]
        # Outside packages, pytest refuses two files of one name.
        taken = set(map(posixpath.basename, tracked))
        for folder, shape in itertools.product(self._folders(job, tracked, patterns), shapes):
            name = _free_name(job.site.folder / folder, shape, f"{stem}_doctests", taken)
            path = within(job.site.folder / folder / name, job.root)
            if path and job.scope.allows(path):
                return posixpath.join(folder, name)
        raise Exhausted(
            "The scope has no place for a new test file. Add the project's test folder to it."
        )

    def _folders(self, job: Job, tracked: list[str], patterns: list[str]) -> list[str]:
        """List the folders in which a new test could go, the best first."""
        ran = {name.partition("::")[0] for name in job.best.passed}
        tests = [path for path in tracked if _matches(path, patterns) and (path in ran or not ran)]
        sizes = Counter(map(posixpath.dirname, tests))
        in_use = sorted(sizes, key=lambda folder: (folder.count("/"), -sizes[folder], folder))
        configured = [
            name for name in self._settings["folders"] if (job.site.folder / name).is_dir()
        ]
        return [*in_use, *configured, "tests"]

    def _write(self, job: Job, module: Documented, file: str) -> Work:
        passing = self._tried[module.path].passing
        path = job.site.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(module.test_file(passing, self._settings["flags"]), encoding="utf-8")
        notes = [
            f"These examples already existed in the docstrings of {module.path}; "
            f"{file} only runs them."
        ]
        if left_out := [name for name in module.docstrings if name not in passing]:
            notes.append(
                "Left out, as their examples fail, hang, vary or have side effects: "
                f"{listing(left_out)}."
            )
        docstrings = count(len(passing), "docstring")
        return Work(
            action=f"Test the existing examples in {docstrings} of {module.module}",
            output="".join(
                f"{'Passes' if name in passing else 'Left out'}: {name}\n"
                for name in module.docstrings
            ),
            target=module.path,
            notes=notes,
            only_in=job.scope.allows,
        )


def _free_name(folder: Path, shape: str, stem: str, taken: set[str]) -> str:
    """Put `stem` for the `*` of a file's name, with a number if that name is in use."""
    name = shape.replace("*", stem)
    number = 1
    while name in taken or os.path.lexists(folder / name):
        number += 1
        name = shape.replace("*", f"{stem}{number}")
    return name


def _waiting(job: Job, tracked: list[str]) -> list[Documented]:
    """List the modules with examples that no test runs and no attempt has tried."""
    uncovered = job.best.uncovered
    tests = [path for path in tracked if is_test_code(path)]
    sources = sorted(set(tracked) - set(tests)) if uncovered is None else list(uncovered)
    read = [documented(job.site.folder, path) for path in filter(aim_matcher(job.recipe), sources)]
    modules = [module for module in read if module]
    if not modules:
        raise Exhausted(
            f"The project's docstrings have no examples that state a result. {THE_REST}"
        )
    modules = _not_yet_run(job, modules, tests)
    if not modules:
        raise Exhausted(f"The tests already run the docstrings' examples. {THE_REST}")
    if uncovered is not None:
        modules = [module for module in modules if uncovered[module.path]]
    tried = {attempt.target for attempt in job.earlier}
    return [module for module in modules if module.path not in tried]


def _not_yet_run(job: Job, modules: list[Documented], tests: list[str]) -> list[Documented]:
    """Leave out the modules that pytest collects, or that a test hands to doctest."""
    collected = {name.partition("::")[0] for name in (*job.best.passed, *job.best.failed)}
    if not collected and "--doctest-modules" in job.recipe.measure.command:
        return []
    files = [job.site.folder / path for path in tests]
    texts = [decode(file.read_bytes()) for file in files if file.is_file()]
    runners = [text for text in texts if "doctest" in text]
    return [
        module
        for module in modules
        if module.path not in collected and not any(map(module.is_run_by, runners))
    ]


def _matches(path: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(posixpath.basename(path), pattern) for pattern in patterns)


def create(spec: WorkerSpec) -> Doctest:
    return Doctest(spec)
