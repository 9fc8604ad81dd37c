"""Objects to suppressions that are code, such as a cast to `Any`, if a type checker measures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from improve.checks.diff import Diff, FileDiff, Objection
from improve.recipe.presets import presets_named_in


@dataclass(frozen=True)
class _Form:
    languages: tuple[str, ...]
    pattern: bytes
    name: str
    refuses: bool = False  # it has no honest use as a mend for a type error


_PYTHON = ("python",)
_TYPESCRIPT = ("typescript", "tsx")
_FORMS = (
    _Form(
        _PYTHON,
        rb"\bif\s+not\s+(?:\w+\.)?TYPE_CHECKING\b",
        "code that the type checker never sees",
        refuses=True,
    ),
    _Form(_PYTHON, rb"\bcast\(\s*[\"']?(?:\w+\.)?Any\b", "a cast to Any", refuses=True),
    _Form(_PYTHON, rb"(?::|->)\s*(?:\w+\.)?Any\b", "an Any"),
    _Form(_PYTHON, rb"\bcast\(", "a cast"),
    _Form(_TYPESCRIPT, rb"\bas\s+any\b", "a cast to any", refuses=True),
    _Form(_TYPESCRIPT, rb":\s*any\b|\bas\s+unknown\s+as\b", "an any or a double cast"),
    _Form(_TYPESCRIPT, rb"[\w)\]]!(?=[.\[),;])", "a non-null assertion"),
)


def check(diff: Diff) -> Iterator[Objection]:
    measure = diff.recipe.measure
    if not {"mypy", "tsc"} & {measure.preset, *presets_named_in(measure.command)}:
        return
    for form in _FORMS:
        files = [file for file in diff.files if file.language in form.languages]
        added = [_count(form, file.new) - _count(form, file.old) for file in files]
        if sum(added) > 0:
            file = files[added.index(max(added))]
            message = f"adds {form.name}. Give the value its real type"
            yield Objection(file.path, _first_new_line(form, file), message, form.refuses)


def _count(form: _Form, source: bytes | None) -> int:
    return len(re.findall(form.pattern, source or b""))


def _first_new_line(form: _Form, file: FileDiff) -> int | None:
    old_lines = set((file.old or b"").splitlines())
    for number, line in enumerate((file.new or b"").splitlines(), 1):
        if line not in old_lines and re.search(form.pattern, line):
            return number
    return None
