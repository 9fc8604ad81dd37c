"""Parses JavaScript, TypeScript, Rust and Go. Nothing here recurses, so depth is no limit."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from improve.text import decode

if TYPE_CHECKING:
    import tree_sitter

_GRAMMARS = {
    "javascript": ("tree_sitter_javascript", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "rust": ("tree_sitter_rust", "language"),
    "go": ("tree_sitter_go", "language"),
}
COMMENTS = ("comment", "line_comment", "block_comment")
STRINGS = (
    "string",
    "string_literal",
    "raw_string_literal",
    "interpreted_string_literal",
    "char_literal",
    "regex",
)


class Node:
    """A node of a syntax tree.

    It is a copy of tree-sitter's, which searches from the root each time it is asked for a parent.
    """

    __slots__ = ("_source", "children", "end", "field", "line", "named", "parent", "start", "type")

    def __init__(
        self, raw: "tree_sitter.Node", field: str | None, parent: "Node | None", source: bytes
    ) -> None:
        self.type = raw.type
        self.named = raw.is_named
        self.field = field
        self.parent = parent
        self.start = raw.start_byte
        self.end = raw.end_byte
        self.line = raw.start_point[0] + 1
        self.children: list[Node] = []
        self._source = source

    @property
    def text(self) -> str:
        return decode(self._source[self.start : self.end])

    @property
    def height(self) -> int:
        """The number of lines that the node spans."""
        return self._source.count(b"\n", self.start, self.end) + 1

    @property
    def title(self) -> str:
        """What identifies the node while its body changes: its name, or else its first line."""
        if name := self.text_of("name"):
            return f"{self.type} {name}"
        return self.text.partition("\n")[0].strip()

    @property
    def parts(self) -> list["Node"]:
        """The children that are neither punctuation nor keywords."""
        return [child for child in self.children if child.named]

    def get(self, *fields: str) -> "Node | None":
        return next((child for child in self.children if child.field in fields), None)

    def text_of(self, *fields: str) -> str:
        child = self.get(*fields)
        return child.text if child else ""

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in the order of the source."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent


@cache
def _grammar(language: str) -> "tree_sitter.Language":
    from tree_sitter import Language

    module, function = _GRAMMARS[language]
    return Language(getattr(import_module(module), function)())


def _tree(source: bytes, language: str) -> "tree_sitter.Tree":
    from tree_sitter import Parser

    # Go's grammar needs the last line to end.
    return Parser(_grammar(language)).parse(source + b"\n")


def parse(source: bytes, language: str, disguised: bytes | None = None) -> tuple[Node, list[Node]]:
    """Returns the tree, and the comments, which are kept out of it. Strings have no children.

    The grammar reads `disguised` if given, which is as long as the source. The nodes' text is
    still the source's.
    """
    cursor = _tree(disguised or source, language).walk()
    assert cursor.node
    root = parent = Node(cursor.node, None, None, source)
    comments = []
    more = cursor.goto_first_child()
    while more:
        node = Node(cursor.node, cursor.field_name, parent, source)
        if node.type in COMMENTS:
            comments.append(node)
        else:
            parent.children.append(node)
            is_string = node.named and node.type in STRINGS
            if not is_string and cursor.goto_first_child():
                parent = node
                continue
        more = cursor.goto_next_sibling()
        while not more and parent.parent:
            cursor.goto_parent()
            parent = parent.parent
            more = cursor.goto_next_sibling()
    return root, comments


def first_error(source: bytes, language: str) -> int | None:
    """The line of the first syntax error, if there is one."""
    node = _tree(source, language).root_node
    if not node.has_error:
        return None
    while broken := [child for child in node.children if child.has_error]:
        node = broken[0]
    return node.start_point[0] + 1
