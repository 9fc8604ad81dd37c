"""Puts the docstring examples that pass under test, one module per attempt, the one with the most to gain first."""

import fnmatch
import itertools
import os
import posixpath
from collections import Counter
from pathlib import Path

from improve.files import within
from improve.recipe.worker import WorkerSpec
from improve.text import count, listing
from improve.workers.base import Bill, Exhausted, Job, Work
from improve.workers.fixers.examples import Documented, documented
from improve.workers.fixers.rehearsal import Rehearsal, Tried
from improve.workers.fixers.rules import THE_REST, reverted

_PASSES = 5  # an example that passes half the time gets through once in 32
_TEST_FILES = ["test_*.py", "*_test.py"]


class Doctest:
    name = "doctest"
    reports_cost = True

    def __init__(self, spec: WorkerSpec) -> None:
        self.spec = spec
        self._settings: dict[str, list[str]] = {}
        self._tried: dict[str, Tried] = {}

    def bill(self, scratch: Path) -> Bill:
        return Bill(0)

    def edit(self, job: Job) -> Work:
        job.untrusted.run(["git", "ls-files", "-z", "--", "*.py"], self.spec.timeout, split=True)
        tracked = os.fsdecode(job.untrusted.stdout.read_bytes()).split("\0")[:-1]
        if modules := _waiting(job, tracked):
            rehearsal = Rehearsal(job, self.spec.timeout)
            self._settings = self._settings or rehearsal.settings()
            if module := self._choose(job, modules, tracked, rehearsal):
                return self._write(job, module, self._file(job, module, tracked))
        raise Exhausted(
            f"No more passing docstring examples would cover a new line. {reverted(job.earlier)}{THE_REST}"
        )

    def _choose(
        self, job: Job, modules: list[Documented], tracked: list[str], run: Rehearsal
    ) -> Documented | None:
        """A module that has not been run is taken at its best, so that only those which could lead are run."""
        while True:
            module = min(modules, key=lambda module: (-self._gain(job, module), module.path))
            if not self._gain(job, module):
                return None
            tried = self._tried.setdefault(module.path, Tried(module.docstrings))
            if tried.passes >= _PASSES:
                return module
            file = self._file(job, module, tracked)
            run.sift(module, tried, file, self._settings["flags"], _PASSES if tried.passes else 1)

    def _gain(self, job: Job, module: Documented) -> int:
        known = job.best.uncovered
        lines = set(
            range(1, module.source.count("\n") + 2) if known is None else known[module.path]
        )
        return len(
            lines & self._tried[module.path].reached() if module.path in self._tried else lines
        )

    def _file(self, job: Job, module: Documented, tracked: list[str]) -> str:
        """A name that is free and that pytest collects, in the topmost folder of tests within the scope."""
        patterns = [posixpath.basename(pattern) for pattern in self._settings["files"]]
        ran = {name.partition("::")[0] for name in job.best.passed}
        tests = [path for path in tracked if _matches(path, patterns) and (path in ran or not ran)]
        sizes = Counter(map(posixpath.dirname, tests))
        folders = sorted(sizes, key=lambda folder: (folder.count("/"), -sizes[folder], folder))
        folders += [
            folder for folder in self._settings["folders"] if (job.site.folder / folder).is_dir()
        ]
        stem = "_".join(module.module.split(".")[1:]) or module.module
        shapes = [shape for shape in _TEST_FILES if _matches(shape.replace("*", stem), patterns)]
        shapes += [pattern for pattern in patterns if pattern.count("*") == 1]
        taken = set(
            map(posixpath.basename, tracked)
        )  # pytest refuses two files of one name outside packages
        for folder, shape in itertools.product([*folders, "tests"], shapes):
            names = (
                shape.replace("*", f"{stem}_doctests{n if n > 1 else ''}")
                for n in itertools.count(1)
            )
            name = next(
                n
                for n in names
                if n not in taken and not os.path.lexists(job.site.folder / folder / n)
            )
            if (path := within(job.site.folder / folder / name, job.root)) and job.scope.allows(
                path
            ):
                return posixpath.join(folder, name)
        raise Exhausted(
            "The scope has no place for a new test file. Add the project's test folder to it."
        )

    def _write(self, job: Job, module: Documented, file: str) -> Work:
        passing = self._tried[module.path].passing
        (path := job.site.folder / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(module.test_file(passing, self._settings["flags"]), encoding="utf-8")
        notes = [
            f"These examples already existed in the docstrings of {module.path}; {file} only runs them."
        ]
        if left_out := [name for name in module.docstrings if name not in passing]:
            notes.append(
                f"Left out, as their examples fail, hang, vary or have side effects: {listing(left_out)}."
            )
        return Work(
            action=f"Test the existing examples in {count(len(passing), 'docstring')} of {module.module}",
            output="".join(
                f"{'Passes' if name in passing else 'Left out'}: {name}\n"
                for name in module.docstrings
            ),
            target=module.path,
            notes=notes,
            trim_to_scope=True,
        )


def _waiting(job: Job, tracked: list[str]) -> list[Documented]:
    """The modules with examples that no test runs and no attempt has tried. Found without running anything."""
    folder, uncovered = job.site.folder, job.best.uncovered
    tests = [path for path in tracked if _matches(path, [*_TEST_FILES, "tests.py", "conftest.py"])]
    sources = sorted(set(tracked) - set(tests)) if uncovered is None else list(uncovered)
    if not (modules := [module for path in sources if (module := documented(folder, path))]):
        raise Exhausted(
            f"The project's docstrings have no examples that state a result. {THE_REST}"
        )
    collected = {name.partition("::")[0] for name in (*job.best.passed, *job.best.failed)}
    texts = [
        (folder / path).read_text("utf-8", "replace") for path in tests if (folder / path).is_file()
    ]
    runners = [text for text in texts if "doctest" in text]
    modules = [m for m in modules if m.path not in collected and not any(map(m.is_run_by, runners))]
    if not modules or (not collected and "--doctest-modules" in job.recipe.measure.command):
        raise Exhausted(f"The tests already run the docstrings' examples. {THE_REST}")
    tried = {attempt.target for attempt in job.earlier}
    return [m for m in modules if m.path not in tried and (uncovered is None or uncovered[m.path])]


def _matches(path: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(posixpath.basename(path), pattern) for pattern in patterns)
