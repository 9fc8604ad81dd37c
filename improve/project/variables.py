"""The variables with which a task makes a call. Each value is kept as one word of shell text."""

import re
import shlex
from collections.abc import Mapping

from improve.project.commands import is_assignment

# Of the variables of a CI job, only these are about the tests and not about its machine.
_ABOUT_THE_TESTS = re.compile(
    r"TZ|LANG|LC_ALL|DJANGO_\w+|PYTHONPATH|PYTHONHASHSEED|NODE_(?:ENV|OPTIONS|PATH)|BABEL_ENV|"
    r"TS_NODE_\w+|ESLINT_USE_FLAT_CONFIG|COVERAGE_PROCESS_START"
)
# These say how to install, measure or report, which is for improve to say.
_OURS = re.compile(
    r"(?:COVERAGE(?!_PROCESS_START)|PYTEST|PIP|UV|VIRTUALENV)_\w+|PATH|HOME|TMPDIR|VIRTUAL_ENV"
)
_PLACEHOLDER = re.compile(r"\$[\w{(]|\{\{")
_REFERENCE = re.compile(r"\$\{?(\w+|[@*])")


def from_settings(values: Mapping[str, str]) -> dict[str, str]:
    """Quote values that no shell reads, such as tox's. One with a placeholder is left out."""
    return {
        name: _quoted(value)
        for name, value in values.items()
        if name.isidentifier() and not _PLACEHOLDER.search(value)
    }


def from_assignments(words: list[str], typed: list[str]) -> dict[str, str]:
    """Take each `NAME=VALUE` among a command's words, as it was typed."""
    variables = {}
    for word, text in zip(words, typed, strict=True):
        name, _, value = word.partition("=")
        if not is_assignment(word):
            continue
        if text.startswith(f"{name}="):
            variables[name] = text.partition("=")[2]
        else:  # the whole word is in quotes
            variables |= from_settings({name: value})
    return variables


def bearing_on_the_result(variables: Mapping[str, str], is_in_ci: bool) -> dict[str, str]:
    """Keep the variables that can change a result, and whose values can be worked out here."""
    return {
        name: value
        for name, value in variables.items()
        if (not is_in_ci or _ABOUT_THE_TESTS.fullmatch(name))
        and not _OURS.fullmatch(name)
        and set(_REFERENCE.findall(value)) <= {name, "PWD"}
    }


def _quoted(value: str) -> str:
    if value.startswith("./"):  # a test may start a process in another folder
        return f'"$PWD"{shlex.quote(value[1:])}'
    return shlex.quote(value)
