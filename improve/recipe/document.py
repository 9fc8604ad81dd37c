"""Reads a YAML file as plain data that remembers its line numbers.

Every scalar stays text, and the schema converts it. So `run: true`, `no`, `010` and `1:30` mean
what was typed, where YAML 1.1 would make them booleans, eight and ninety.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from improve.errors import UsageError
from improve.text import decode, encoding_of

MAX_BYTES = 1_000_000
MAX_VALUES = 20_000  # with aliases written out
MAX_DEPTH = 20
Where = tuple[str | int, ...]

_USER_NAMED = ("patterns", "env")  # the keys below these are the user's own words
_PROSE = ("prompt", "description")
_MARKDOWN_FENCE = re.compile(r"\A(\s*)```\w*(\n.*\n)```\s*\Z", re.DOTALL)
_SPECIAL_SPACE = re.compile(r"^ *(?:[\w-]+:|-)?[\u00a0\u2002-\u200b\u3000]", re.MULTILINE)
_BACKSLASH_HINT = "Put patterns in single quotes: in double quotes a backslash must be doubled."
# By the words of PyYAML's message, which is all that tells its errors apart.
_HINTS = {
    "unknown escape character": _BACKSLASH_HINT,
    "expected escape sequence": _BACKSLASH_HINT,
    r"'\t'": "Indent with spaces, not tabs.",
    "mapping values are not allowed": (
        "Check the indentation, and quote a value that contains ': '."
    ),
    "expected a single document": "A recipe is one document: remove the second '---'.",
    "undefined alias": "Quote a value that starts with '*'.",
    "alphabetic or numeric": "Quote a value that starts with '*' or '&'.",
}


@dataclass
class Document:
    """The data of one YAML file, and the line of each key and item."""

    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[Where, int] = field(default_factory=dict)


def read_bounded(path: Path, what: str, megabytes: int = 1) -> str:
    """Reads a small text file, in whichever Unicode encoding an editor saved it."""
    try:
        with path.open("rb") as file:
            raw = file.read(megabytes * MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot read the {what}: {error.strerror}.") from None
    if len(raw) > megabytes * MAX_BYTES:
        raise UsageError(f"{path}: a {what} may be {megabytes} MB at most. Is this the right file?")
    try:
        text = decode(raw, encoding_of(raw), strict=True)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        message = "this is not Unicode text. Save the file as UTF-8."
        raise UsageError(f"{path}:{line}: {message}") from None
    return re.sub(r"\r\n?", "\n", text).removesuffix("\x1a")  # DOS ends a file with Ctrl+Z


def read_document(path: Path) -> Document:
    return parse_document(read_bounded(path, "recipe"), path)


def parse_document(text: str, path: Path) -> Document:
    text = _MARKDOWN_FENCE.sub(r"\1\2", text)
    if space := _SPECIAL_SPACE.search(text):
        line = text.count("\n", 0, space.start()) + 1
        raise UsageError(
            f"{path}:{line}: this line has a special space, such as a no-break one. Retype it."
        )
    try:
        root = _compose(text)
    except yaml.MarkedYAMLError as error:
        raise UsageError(_explain(error, path)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        message = "a control character cannot stand in a recipe. Remove it."
        raise UsageError(f"{path}:{line}: {message}") from None
    except _TooBig:
        raise UsageError(_too_big(path)) from None
    if not isinstance(root, yaml.MappingNode):
        raise UsageError(
            f"{path}:1: expected lines of 'key: value', with at least 'goal' and 'measure'."
        )
    builder = _Builder(Document(path))
    builder.document.data = builder.build(root, ())
    return builder.document


class _TooBig(Exception):
    pass


class _TagError(yaml.scanner.ScannerError):
    pass


def _too_big(path: Path) -> str:
    return (
        f"{path}: a recipe may hold {MAX_VALUES:,} values, {MAX_DEPTH} levels deep, "
        "with its aliases written out. This one has more."
    )


class _Loader(yaml.SafeLoader):
    """Gives up early on an oversized document, which would take PyYAML many seconds."""

    values = 0

    def fetch_more_tokens(self) -> None:
        self.values += 1
        if self.values > 4 * MAX_VALUES or self.flow_level + len(self.indents) > MAX_DEPTH:
            raise _TooBig
        super().fetch_more_tokens()

    def fetch_tag(self) -> None:
        # YAML would drop the `!` of `run: ! grep TODO`, and so turn the guard round.
        raise _TagError(problem="found a tag", problem_mark=self.get_mark())


def _compose(text: str) -> yaml.Node | None:
    root: yaml.Node | None
    try:
        root = yaml.compose(text, _Loader)
    except yaml.scanner.ScannerError as error:
        if r"'\t'" not in (error.problem or "") or error.problem_mark is None:
            raise
        try:
            root = yaml.compose(_without_tabs(text), _Loader)
        except yaml.MarkedYAMLError:
            raise error from None
    return root


def _without_tabs(text: str) -> str:
    """Replaces tabs used as spacing. YAML forbids them, but editors and pasted JSON bring them."""
    text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(4), text)
    text = re.sub(r"""(?m)^( *(?:-|(?:- )?["']?[\w-]+["']?:))[ \t]+""", r"\1 ", text)
    return re.sub(r"(?m)(?<![ \t])[ \t]+$", "", text)


def _explain(error: yaml.MarkedYAMLError, path: Path) -> str:
    is_unclosed = re.search("end of stream|<stream end>", error.problem or "")
    mark = error.context_mark if is_unclosed and error.context_mark else error.problem_mark
    line = mark.line + 1 if mark else 1
    problem = ", ".join(part for part in (error.context, error.problem) if part)
    return f"{path}:{line}: this is not valid YAML: {problem}. {_hint(error, problem)}"


def _hint(error: yaml.MarkedYAMLError, problem: str) -> str:
    if isinstance(error, _TagError):
        return "Quote a value that starts with '!'."
    for words, hint in _HINTS.items():
        if words in problem:
            return hint
    return "Check its quotes and indentation."


def _canonical(key: str) -> str:
    """Turns `max-iterations`, `maxIterations` and `Max iterations` into `max_iterations`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", key.strip()).lower()


class _Builder:
    """Turns YAML nodes into plain data, and notes their lines in the document."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.values = 0
        self.characters = 0

    def build(self, node: yaml.Node, where: Where, depth: int = 0) -> Any:
        self.values += 1
        self.characters += len(node.value)
        if self.values > MAX_VALUES or depth > MAX_DEPTH or self.characters > 2 * MAX_BYTES:
            raise UsageError(_too_big(self.document.path))
        self.document.lines.setdefault(where, node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, where, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*where, i), depth + 1) for i, item in enumerate(node.value)]
        is_prose = bool(where) and where[-1] in _PROSE
        if not is_prose and re.fullmatch("[“”‘’].*[“”‘’]", node.value):
            message = "these are curly quotes, which YAML reads as text. Use straight ones."
            raise self._error(node, message)
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, where: Where, depth: int) -> dict[str, Any]:
        keeps_spelling = bool(where) and where[-1] in _USER_NAMED
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                message = "a key must be a word. Quote a value that starts with '{' or '['."
                raise self._error(key_node, message)
            if key_node.tag.endswith(":merge"):
                sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for source in sources:
                    if not isinstance(source, yaml.MappingNode):
                        raise self._error(key_node, "'<<' merges mappings only.")
                    merged = self.build(source, where, depth + 1) | merged
                continue
            key = key_node.value if keeps_spelling else _canonical(key_node.value)
            place = (*where, key)
            if key in own:
                first = self.document.lines[place]
                message = f"'{key}' is already set on line {first}. Remove one of them."
                raise self._error(key_node, message)
            self.document.lines[place] = key_node.start_mark.line + 1
            own[key] = self.build(value, place, depth + 1)
        return merged | own

    def _error(self, node: yaml.Node, message: str) -> UsageError:
        return UsageError(f"{self.document.path}:{node.start_mark.line + 1}: {message}")
