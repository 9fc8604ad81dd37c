"""Running only some of a project's tests. The stability check and planted bugs both do."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from improve.measure.command import take_reading
from improve.measure.flaky import function_of
from improve.measure.reading import Reading
from improve.process import Site
from improve.recipe.measure import FILES_VARIABLE, Measure

_LONGEST_VARIABLE = 60_000  # Linux allows 128 KB for each


@dataclass(frozen=True)
class SomeTests:
    """Tests by their names, and how to run them. A command that cannot choose runs them all."""

    measure: Measure
    whole: Reading  # of the whole suite, which says what exit codes are usual
    names: Sequence[str]
    files: Sequence[str]  # that hold them, where that is known
    is_by_file: bool = False  # all the tests of those files are to run, whatever their names

    @classmethod
    def all_of(cls, measure: Measure, whole: Reading) -> "SomeTests":
        """Give every test that passes steadily."""
        steady = [name for name in whole.passed if name not in whole.flaky]
        return cls(measure, whole, steady, files=[])

    def run(self, site: Site, timeout: float | None = None) -> Reading:
        command = self.measure.command
        if self.measure.only:
            command = f"set -- {shlex.join(self.files)}\n{self.measure.only}"
        changes = {"command": command, "report": [], "timeout": timeout or self.measure.timeout}

        variables = self._choosing_files() if self.is_by_file else self._choosing_names(site)
        if "--cov" in command:
            variables["PYTEST_ADDOPTS"] = f"{site.env.get('PYTEST_ADDOPTS', '')} --no-cov"
        measure = self.measure.model_copy(update=changes)
        return take_reading(measure, site.adding(variables), ["fail"], self.whole)

    def _choosing_files(self) -> dict[str, str]:
        files = _if_it_fits(" ".join(self.files), "")
        return {FILES_VARIABLE: files, "IMPROVE_TEST_NAMES": "", "IMPROVE_TEST_PATTERN": "."}

    def _choosing_names(self, site: Site) -> dict[str, str]:
        chosen = site.scratch / "tests.json"
        chosen.write_text(json.dumps(list(self.names)))
        titles = list(dict.fromkeys(map(title_of, self.names)))
        return {
            "IMPROVE_ONLY_TESTS": str(chosen),
            "IMPROVE_TEST_NAMES": _if_it_fits("\n".join(titles), ""),
            "IMPROVE_TEST_PATTERN": _if_it_fits(_pattern_for(titles), "."),
        }

    def by_their_files(self) -> "SomeTests":
        """Run the whole files, where the command can be given files. Others go by the names."""
        is_python = all(path.endswith(".py") and " " not in path for path in self.files)
        takes_files = is_python or '"$@"' in (self.measure.only or "")
        return replace(self, is_by_file=takes_files)

    def in_files(self, files: Sequence[str]) -> "SomeTests":
        """pytest and unittest choose by names, which begin with the file. Others take files."""
        names = [it for it in self.names if ".py::" not in it or it.split("::")[0] in files]
        return replace(self, names=names, files=[f"./{path}" for path in files])

    def without(self, gone: Sequence[str]) -> "SomeTests":
        functions = set(map(function_of, gone))
        names = [name for name in self.names if function_of(name) not in functions]
        return replace(self, names=names)


def title_of(test: str) -> str:
    """Give a test's own name, without the file and the groups that some runners put first."""
    return re.split(" > | › ", test)[-1]


def _pattern_for(titles: Sequence[str]) -> str:
    """Match the end of each title by its words, which needs no escape in any runner's dialect."""
    words = [r"\W+".join(re.findall(r"\w+", title, re.ASCII)) for title in titles]
    return rf"(?:{'|'.join(words)})\W*$"


def _if_it_fits(value: str, everything: str) -> str:
    is_too_long = len(value.encode(errors="replace")) > _LONGEST_VARIABLE
    return everything if is_too_long or "\0" in value else value
