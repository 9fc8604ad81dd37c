"""Tries a module's examples under the project's own pytest settings, to learn which pass."""

import json
import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from improve import inject
from improve.process import Exit, read_tail
from improve.project.folder import ProjectFolder
from improve.project.managers import install_command
from improve.text import decode, last_line, one_line
from improve.workers.base import Job
from improve.workers.failures import NotInstalled, Unavailable
from improve.workers.fixers.examples import Documented
from improve.workers.fixers.invocation import find_invocation

_PLUGIN = "improve_doctest"
_UNDER_COVERAGE = re.compile(r"(?<= )-m coverage run .*?(?=-m pytest)")
_SECONDS = 10  # for the examples of one docstring
_MOST_RUNS = 12  # each example that hangs costs one


@dataclass
class TrialResult:
    """What the runs so far have shown about one module's docstrings."""

    passing: list[str]
    lines: dict[str, list[int]] = field(default_factory=dict)  # that each docstring ran
    passes: int = 0  # whole runs that `passing` came through

    def reached(self) -> set[int]:
        return {line for name in self.passing for line in self.lines.get(name, [])}


class ExampleTrial:
    """Runs examples with the measurement's own pytest and our plugin."""

    def __init__(self, job: Job, timeout: float) -> None:
        command = job.recipe.measure.command
        self.timeout = timeout
        self.scratch = job.untrusted.scratch / "doctest"
        (self.scratch / "tmp").mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(inject.__file__).with_name(f"{_PLUGIN}.py"), self.scratch)
        import_path = [job.untrusted.env.get("PYTHONPATH"), str(self.scratch)]
        self.site = job.untrusted.adding(
            {
                "PYTHONPATH": os.pathsep.join(folder for folder in import_path if folder),
                "PYTHONDONTWRITEBYTECODE": "1",
                "TMPDIR": str(self.scratch / "tmp"),
                "IMPROVE_DOCTEST_LOG": str(self.scratch / "log"),
                "IMPROVE_DOCTEST_SECONDS": str(min(_SECONDS, timeout / 10)),
            }
        )
        call = find_invocation(command, "pytest")
        self.program = _UNDER_COVERAGE.sub("", call.program) if call else "python3 -m pytest"
        self.options = f"-p {_PLUGIN} --maxfail=0"
        if "--cov" in command:
            self.options += " --no-cov"

    def settings(self) -> dict[str, list[str]]:
        """Ask pytest for its doctest `flags`, and the `files` and `folders` that it collects."""
        ended, entries = self._pytest("", {})
        if entries:
            return entries[0]
        said = one_line(last_line(read_tail(self.site.stdout)), 200)
        if ended.could_not_start or "No module named pytest" in said:
            install = install_command(ProjectFolder(self.site.folder), "pip", "pytest")
            raise NotInstalled(f"pytest is not installed ({said}). Run `{install}`.")
        raise Unavailable(
            f"`{self.program}` {ended} before reading its settings ({said}). Mend them."
        )

    def sift(
        self, module: Documented, tried: TrialResult, file: str, flags: list[str], passes: int
    ) -> None:
        """Drop docstrings from `tried` until the rest has passed so often, with new hash seeds."""
        path = self.site.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            for _ in range(_MOST_RUNS):
                if not tried.passing or tried.passes >= passes:
                    return
                names = tried.passing
                if tried.passes % 2:  # backwards, which shows an example that needs an earlier one
                    names = list(reversed(names))
                path.write_text(module.test_file(names, flags), encoding="utf-8")
                variables = {
                    "IMPROVE_DOCTEST_MODULE": module.path,
                    "PYTHONHASHSEED": str(tried.passes + 1),
                }
                _, entries = self._pytest(shlex.quote(f"./{file}"), variables)
                _record(tried, entries)
            if tried.passes < passes:
                tried.passing = []
        finally:
            path.unlink(missing_ok=True)

    def _pytest(self, file: str, variables: dict[str, str]) -> tuple[Exit, list[dict[str, Any]]]:
        log = self.scratch / "log"
        log.write_text("")
        ended = self.site.adding(variables).run(
            f"{self.program} {self.options} {file}", self.timeout
        )
        whole_lines = decode(log.read_bytes()).split("\n")[:-1]
        return ended, [json.loads(line) for line in whole_lines]


def _record(tried: TrialResult, entries: list[dict[str, Any]]) -> None:
    started = {entry["started"] for entry in entries if "started" in entry}
    passed = {entry["ended"]: entry["lines"] for entry in entries if entry.get("passed")}
    # Those that never started get another run, unless nothing did.
    tried.passing = [
        name for name in tried.passing if name in passed or (started and name not in started)
    ]
    tried.lines = {
        name: sorted({*tried.lines.get(name, []), *passed.get(name, [])}) for name in tried.passing
    }
    if all(name in passed for name in tried.passing):
        tried.passes += 1
