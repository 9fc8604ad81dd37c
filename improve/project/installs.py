"""The Python packages that a project's tasks fetch by themselves, as `uvx ruff@0.5.0` does."""

import re
from collections.abc import Iterable, Iterator

from improve.project.arguments import unquoted
from improve.project.calls import Call
from improve.project.dependencies import Dependency, requirement
from improve.project.programs import values

_INSTALL = re.compile(r"(?:pip3?|uv pip|uv tool|pipx) install ")
_PACKAGE_OPTIONS = ("--from", "--spec", "--with")  # of uv and pipx


def fetched_by(calls: Iterable[Call]) -> dict[str, Dependency]:
    """Give the packages by name. The first exact pin wins."""
    found: dict[str, Dependency] = {}
    for call in calls:
        for word in _package_words(call):
            dependency = requirement(re.sub(r"@v?(?=\d)", "==", word), call.task.file)
            known = found.get(dependency.name) if dependency else None
            if dependency and (known is None or (dependency.pinned and not known.pinned)):
                found[dependency.name] = dependency
    return found


def _package_words(call: Call) -> Iterator[str]:
    for options in call.launchers.values():
        for value in values(list(map(unquoted, options)), _PACKAGE_OPTIONS):
            yield from re.split(r",(?=[A-Za-z])", value)
    if install := _INSTALL.match(call.line):
        yield from call.words[len(install[0].split()) :]
    elif re.search(r"[@=<>]", call.words[0]):
        yield call.words[0]
