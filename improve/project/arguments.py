"""Takes from a project's own call of a tool the arguments that say what it checks."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

import regex

from improve.project.calls import Call
from improve.project.folder import ProjectFolder
from improve.project.tools import Detection
from improve.project.variables import bearing_on_the_result

# A value that only the task's own runner knows. Asking git for files works anywhere.
_UNKNOWN = re.compile(r"\$(?!\(git ls-files)[\w{(@*]|`|\{\{")
_PATTERN = re.compile(r"[*?{]|^\$\(|\.\.\.$")


@dataclass(frozen=True)
class Arguments:
    """A call's arguments, as shell text."""

    parts: list[list[str]] = field(default_factory=list)  # an operand, or an option and its value

    def __str__(self) -> str:
        return " ".join(word for part in self.parts for word in part)

    def __add__(self, other: "Arguments") -> "Arguments":
        return Arguments([*self.parts, *other.parts])

    @property
    def operands(self) -> list[str]:
        return [part[0] for part in self.parts if not _is_option(part[0])]

    def options(self, names: str = "-.*") -> "Arguments":
        """Keep only the options that a pattern names."""
        return Arguments([part for part in self.parts if _is_named(part, names)])

    def without(self, names: str) -> "Arguments":
        return Arguments([part for part in self.parts if not _is_named(part, names)])

    def values(self, names: str) -> list[str]:
        """List the values of the options that a pattern names. One with no value gives ''."""
        return ["=".join(map(unquoted, it)).partition("=")[2] for it in self.options(names).parts]


def unquoted(typed: str) -> str:
    try:
        return " ".join(shlex.split(typed))
    except ValueError:
        return typed


def _is_option(typed: str) -> bool:
    return unquoted(typed).startswith("-")


def _is_named(part: list[str], names: str) -> bool:
    name = unquoted(part[0]).partition("=")[0]
    return _is_option(part[0]) and bool(regex.fullmatch(names, name, timeout=5))


def split_arguments(typed: list[str], valued: str | None) -> Arguments:
    """Put each option with its value, and leave out what cannot be known here."""
    parts = []
    words = [word for word in typed if word != "--"]
    while words:
        part = [words.pop(0)]
        takes_value = valued and "=" not in part[0] and _is_named(part, valued)
        if takes_value and words and not _is_option(words[0]):
            part.append(words.pop(0))
        if not _UNKNOWN.search(" ".join(part)):
            parts.append(part)
    return Arguments(parts)


def arguments_of(call: Call | None, detection: Detection, folder: ProjectFolder) -> Arguments:
    """Give the arguments that a preset keeps of a call or, with none, those that a file implies."""
    if call is None:
        entries = [entry.partition(" ") for entry in detection.implied]
        implied = " ".join(words for file, _, words in entries if file in folder)
        return split_arguments(implied.split(), detection.valued)
    found = split_arguments(call.typed[detection.program_size(call) :], detection.valued)
    if detection.drop:
        found = found.without(detection.drop)
    hides, limits = detection.hides_warnings, detection.limits_warnings
    if hides and limits and found.options(limits).parts:
        found = found.without(hides)
    if detection.keep is None:
        return found
    # An operand here may be the value of an option that is not kept.
    roots = (".", "src", posixpath.dirname(call.words[0]))  # a script imports from its own folder
    operands = [[word] for word in found.operands if _names_code(unquoted(word), folder, roots)]
    return found.options(detection.keep) + Arguments(operands)


def _names_code(word: str, folder: ProjectFolder, roots: Sequence[str]) -> bool:
    """Say whether a word is a glob, a path of the project, or the name of one of its modules."""
    if _PATTERN.search(word) or word.partition("::")[0] in folder:
        return True
    module = word.partition(".")[0]
    places = [posixpath.join(root, module + ending) for root in roots for ending in ("", ".py")]
    return module.isidentifier() and any(place in folder for place in places)


def variables_of(call: Call | None) -> dict[str, str]:
    """Give the variables that a call is made with, of those that bear on its result."""
    if call is None:
        return {}
    return bearing_on_the_result(call.variables, call.task.is_in_ci)


def unknown_in(call: Call, detection: Detection) -> list[str]:
    """List the arguments of a call whose values only the task's own runner knows."""
    return [word for word in call.typed[detection.program_size(call) :] if _UNKNOWN.search(word)]
