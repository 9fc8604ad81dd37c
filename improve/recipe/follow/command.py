"""Writes a followed recipe's command, from a preset's template and what the project adds."""

import re
from collections.abc import Mapping

from improve.recipe.follow.job import Fitted
from improve.recipe.measure import NOTHING_LISTED, REPORTS_VARIABLE

EMPTY_BASELINE = f'"${REPORTS_VARIABLE}/{NOTHING_LISTED}"'
_PLACEHOLDER = re.compile(r"( ?)\{\{(\w+)\}\}( ?)")
# For someone who runs the command in their own shell. Some tools empty the folder that they get.
_REPORTS_FOLDER = f': "${{{REPORTS_VARIABLE}:=$(mktemp -d)}}"'
# The workspace sets these too. Beside each is what separates its entries.
_ADDED_TO = {"PYTHONPATH": ":", "NODE_PATH": ":", "NODE_OPTIONS": " "}
_FAILED_BEFORE = "{ echo 'A step before the tests failed'; exit 1; }"
_LISTS_FILES = "$(git ls-files"
_LISTS_ANY_FILES = "$(git -c core.quotePath=false ls-files"
_ONE_WORD_A_LINE = r"IFS=$(printf '\n\t')"


def written_out(template: str, fitted: Fitted) -> str:
    command = _filled(template, fitted.values)
    lines = [_REPORTS_FOLDER] if REPORTS_VARIABLE in command else []
    if EMPTY_BASELINE in command:
        lines.append(f"echo '{{}}' > {EMPTY_BASELINE}")
    lines += [f"{step} || {_FAILED_BEFORE}" for step in fitted.before]
    lines += [_export(name, value) for name, value in fitted.variables.items()]
    if _LISTS_FILES in command:  # whose names may hold spaces and accents
        lines.append(_ONE_WORD_A_LINE)
        command = command.replace(_LISTS_FILES, _LISTS_ANY_FILES)
    return "\n".join([*lines, command])


def _export(name: str, value: str) -> str:
    if name in _ADDED_TO:
        return f'export {name}="${{{name}:+${name}{_ADDED_TO[name]}}}"{value}'
    return f"export {name}={value}"


def _filled(template: str, values: Mapping[str, str]) -> str:
    """Put the values in place of their `{{names}}`. An empty one takes a space away with it."""

    def value(placeholder: re.Match[str]) -> str:
        before, name, after = placeholder.groups()
        text = values.get(name, "").strip()
        return f"{before}{text}{after}" if text else before and after

    return _PLACEHOLDER.sub(value, template)
