"""Finds the suppressions in a Python file. Rows count from 0, and lines from 1."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace

from improve.checks.suppressions.comment_forms import NO_COVER, PYTHON
from improve.checks.suppressions.comments import Comment, in_comments
from improve.checks.suppressions.model import WHOLE_FILE, Suppression

# Python's own tokenizer stops at an error, and at syntax newer than itself.
_COMMENT_OR_STRING = re.compile(
    r"#[^\n]*"
    r'|"""(?:[^\\]|\\.)*?"""'
    r"|'''(?:[^\\]|\\.)*?'''"
    r'|"(?:[^"\\\n]|\\.)*"'
    r"|'(?:[^'\\\n]|\\.)*'",
    re.DOTALL,
)
_NO_TYPE_CHECK = re.compile(
    r"@[\w. ]*\bno_type_check\w*|\bno_type_check\w*(?=\s*\(|\s+as\b)|=[\w. ]*\bno_type_check"
)


def suppressions(text: str) -> Iterator[Suppression]:
    text = re.sub(r"\r\n?", "\n", text)
    code = _Code(text)
    for found in in_comments(_comments(text, code), PYTHON):
        row = found.line - 1
        # Above all code, `type: ignore` has mypy pass over the file.
        if found.tool == "type" and code.statement_at(row) is None:
            found = replace(found, reach=WHOLE_FILE)
        yield replace(found, imports=code.imported_at(row))
    for number, line in enumerate(code.rows, 1):
        if _NO_TYPE_CHECK.search(line):
            yield Suppression("no_type_check", frozenset(), 1, number, line.strip())


class _Code:
    """A file's rows and statements, without its comments and with a quote for each string."""

    def __init__(self, text: str) -> None:
        self.rows = _COMMENT_OR_STRING.sub(_blanked, text).split("\n")
        self.starts = _statement_starts(self.rows)
        self.first_rows = [self.rows[start] for start in self.starts]
        self.sizes = _statement_sizes(self.first_rows)

    def statement_at(self, row: int) -> int | None:
        """The index of the last statement that starts on this row or above it."""
        count = bisect_right(self.starts, row)
        return count - 1 if count else None

    def block_around(self, row: int, column: int) -> int | None:
        """The index of the nearest statement above that is indented less than this column."""
        for index in reversed(range(bisect_right(self.starts, row))):
            if _indent(self.first_rows[index]) < column:
                return index
        return None

    def imported_at(self, row: int) -> frozenset[str]:
        """The names that a comment on this row of an import applies to."""
        index = self.statement_at(row)
        if index is None or not self.rows[row].strip():
            return frozenset()
        if not self.first_rows[index].lstrip().startswith(("import ", "from ")):
            return frozenset()
        if row > self.starts[index]:  # on one name of a list
            statement = self.rows[row]
        else:
            end = self.starts[index + 1] if index + 1 < len(self.starts) else None
            statement = " ".join(self.rows[row:end])
        names = statement.rpartition("import ")[2]
        return frozenset(re.findall(r"[\w*]+", names))


def _blanked(token: re.Match[str]) -> str:
    if token[0].startswith("#"):
        return ""
    return '"' + '\n"' * token[0].count("\n")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _statement_starts(rows: list[str]) -> list[int]:
    starts: list[int] = []
    open_brackets = 0
    for row, line in enumerate(rows):
        continues_a_string = bool(starts) and line.startswith('"')
        if line.strip() and open_brackets <= 0 and not continues_a_string:
            starts.append(row)
        open_brackets += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
    return starts


def _statement_sizes(first_rows: list[str]) -> list[int]:
    """Counts the statements in each statement, itself included."""
    indents = [_indent(line) for line in first_rows]
    sizes = [1] * len(first_rows)
    for index in reversed(range(len(first_rows) - 1)):
        if first_rows[index].lstrip().startswith("@"):
            sizes[index] = sizes[index + 1]
        end = index + sizes[index]
        while end < len(first_rows) and indents[end] > indents[index]:
            end += sizes[end]
        sizes[index] = end - index
    return sizes


def _comments(text: str, code: _Code) -> list[Comment]:
    newlines = [match.start() for match in re.finditer("\n", text)]
    comments = []
    in_strings = []
    for token in _COMMENT_OR_STRING.finditer(text):
        if token[0].startswith("#"):
            row = bisect_left(newlines, token.start())
            row_start = newlines[row - 1] + 1 if row else 0
            comments.append(_with_target(token[0], row, token.start() - row_start, code))
        elif pragma := re.search(NO_COVER, token[0]):  # coverage.py reads strings too
            row = bisect_left(newlines, token.start() + pragma.start())
            in_strings.append(Comment(pragma[0], row + 1))
    return comments + in_strings


def _with_target(text: str, row: int, column: int, code: _Code) -> Comment:
    """Attaches a comment to the statement that it applies to, if there is one."""
    if code.rows[row].strip():
        index = code.statement_at(row)
    elif "pylint" in text:  # on a line of its own, it applies to the block that it is in
        index = code.block_around(row, column)
    else:
        index = None
    if index is None:
        return Comment(text, row + 1)
    return Comment(text, row + 1, code.sizes[index], code.first_rows[index].strip())
