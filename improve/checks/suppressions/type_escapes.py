"""Ways of silencing a type checker that are code, not comments. They matter only where one does the measuring."""

import re
from collections.abc import Iterator

from improve.checks.diff import Diff, Objection
from improve.recipe.presets import presets_named_in

_TYPESCRIPT = ("typescript", "tsx")
# The languages, the pattern, what to call it, and whether it has no honest use as a mend for a type error.
_ESCAPES = (
    (
        ("python",),
        r"\bif\s+not\s+(?:\w+\.)?TYPE_CHECKING\b",
        "code that the type checker never sees",
        True,
    ),
    (("python",), r"\bcast\(\s*[\"']?(?:\w+\.)?Any\b", "a cast to Any", True),
    (("python",), r"(?::|->)\s*(?:\w+\.)?Any\b", "an Any", False),
    (("python",), r"\bcast\(", "a cast", False),
    (_TYPESCRIPT, r"\bas\s+any\b", "a cast to any", True),
    (_TYPESCRIPT, r":\s*any\b|\bas\s+unknown\s+as\b", "an any or a double cast", False),
    (_TYPESCRIPT, r"[\w)\]]!(?=[.\[),;])", "a non-null assertion", False),
)


def check(diff: Diff) -> Iterator[Objection]:
    measure = diff.recipe.measure
    if not {"mypy", "tsc"} & {measure.preset, *presets_named_in(measure.command)}:
        return
    for languages, source, name, refuses in _ESCAPES:
        pattern, files = (
            re.compile(source.encode()),
            [file for file in diff.files if file.language in languages],
        )
        added = [
            len(pattern.findall(file.new or b"")) - len(pattern.findall(file.old or b""))
            for file in files
        ]
        if sum(added) > 0:
            file = files[added.index(max(added))]
            old = set((file.old or b"").splitlines())
            rows = enumerate((file.new or b"").splitlines(), 1)
            line = next(
                (number for number, row in rows if row not in old and pattern.search(row)), None
            )
            yield Objection(file.path, line, f"adds {name}. Give the value its real type", refuses)
