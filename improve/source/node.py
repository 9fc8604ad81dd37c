"""A node of a syntax tree."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from improve.text import decode

if TYPE_CHECKING:
    import tree_sitter


class Node:
    """A node of a syntax tree.

    It is a copy of tree-sitter's, which searches from the root each time it is asked for a parent.
    """

    __slots__ = (
        *("_source", "children", "end", "field", "line"),
        *("named", "parent", "previous", "start", "type"),
    )

    def __init__(
        self, raw: "tree_sitter.Node", field: str | None, parent: "Node | None", source: bytes
    ) -> None:
        self.type = raw.type
        self.named = raw.is_named
        self.field = field
        self.parent = parent
        self.previous: Node | None = parent.children[-1] if parent and parent.children else None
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
    def lines(self) -> range:
        return range(self.line, self.line + self.height)

    @property
    def before_it_on_its_line(self) -> bytes:
        return self._source[self._source.rfind(b"\n", 0, self.start) + 1 : self.start]

    @property
    def is_bare_string(self) -> bool:
        """Whether this is a docstring, or a directive such as "use strict"."""
        return self.type == "expression_statement" and self.children[0].type == "string"

    def beginning(self, size: int) -> str:
        """The start of its text, which takes no longer to get for a large node."""
        return decode(self._source[self.start : min(self.end, self.start + size)])

    @property
    def parts(self) -> list["Node"]:
        """The children that are neither punctuation nor keywords."""
        return [child for child in self.children if child.named]

    @property
    def statements(self) -> list["Node"]:
        """Those of a block. Go's grammar has a node of its own around them."""
        parts = self.parts
        return parts[0].parts if parts and parts[0].type == "statement_list" else parts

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
