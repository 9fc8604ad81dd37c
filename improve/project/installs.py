"""The Python packages that a project's tasks fetch by themselves, as `uvx ruff@0.5.0` does."""

import re
from collections.abc import Iterable, Iterator

from improve.project.arguments import unquoted
from improve.project.calls import Call
from improve.project.dependencies import Dependency, by_name, requirement
from improve.project.programs import PACKAGE_OPTIONS, values

_INSTALL = re.compile(r"(?:pip3?|uv pip|uv tool|pipx) install ")


def fetched_by(calls: Iterable[Call]) -> dict[str, Dependency]:
    return by_name(dependency for call in calls for dependency in _asked_for(call))


def _asked_for(call: Call) -> Iterator[Dependency]:
    for word in _package_words(call):
        if dependency := requirement(re.sub(r"@v?(?=\d)", "==", word), call.task.file):
            yield dependency


def _package_words(call: Call) -> Iterator[str]:
    for options in call.launchers.values():
        for value in values(list(map(unquoted, options)), (*PACKAGE_OPTIONS, "--with")):
            yield from re.split(r",(?=[A-Za-z])", value)
    if install := _INSTALL.match(call.line):
        yield from call.words[len(install[0].split()) :]
    elif re.search(r"[@=<>]", call.words[0]):
        yield call.words[0]
