"""Refuses a change that adds a suppression, such as `# noqa`, or makes one wider."""

from collections import Counter
from collections.abc import Iterator

from improve.checks.diff import Diff, FileDiff, Objection
from improve.checks.suppressions import any_and_casts
from improve.checks.suppressions.matching import added_or_widened
from improve.checks.suppressions.model import WHOLE_FILE, Suppression
from improve.project.tests import is_test_code
from improve.text import one_line

_USUAL_ADVICE = "Remove it, and fix what the tool reports or leave the finding"
_ADVICE = {
    "coverage": "Remove it, and test the code instead",
    "build": "Remove it, so that the file is still built and checked",
    "generated": "Remove it: tools pass over a file that says it is generated",
}


def check(diff: Diff) -> Iterator[Objection]:
    files = [file for file in diff.files if file.language]
    added = added_or_widened(files)
    only_adds_lines = bool(added) and not any(map(_loses_lines, files))
    for file, suppression in added:
        # A new test file hides nothing that was counted before, and real ones have suppressions.
        is_harmless = only_adds_lines and file.old is None and is_test_code(file.path)
        yield Objection(file.path, suppression.line, _message(suppression), refuses=not is_harmless)
    yield from any_and_casts.check(diff)


def _loses_lines(file: FileDiff) -> bool:
    before = Counter((file.old or b"").splitlines())
    after = Counter((file.new or b"").splitlines())
    return bool(before - after)


def _message(suppression: Suppression) -> str:
    where = " for the whole file" if suppression.reach == WHOLE_FILE else ""
    advice = _ADVICE.get(suppression.tool, _USUAL_ADVICE)
    return f"adds or widens '{one_line(suppression.text, 80)}'{where}. {advice}"
