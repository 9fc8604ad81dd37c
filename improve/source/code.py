"""A file's code apart from its comments and strings, in which words mean nothing."""

import re
from bisect import bisect_left, bisect_right

from improve.source.node import Node
from improve.source.parsing import STRINGS, parse

_TEXT = (*STRINGS, "string_fragment", "jsx_text")
_LAYOUT = set("(),;`")  # a formatter may add or remove these
_QUOTES = re.compile(r"""\A[rubRUB]{0,2}['"]+|['"]+\Z|\\(?=['"])""")


class ParsedFile:
    """A file's syntax tree, and its code for patterns to search."""

    def __init__(self, content: bytes, language: str) -> None:
        self.content = content
        self.root, self.comments = parse(content, language)
        self._leaves = [node for node in self.root.walk() if not node.children]
        self._starts = [leaf.start for leaf in self._leaves]

        self.without_comments = _filled(content, self.comments, b" ")
        texts = [leaf for leaf in self._leaves if leaf.named and leaf.type in _TEXT]
        self.code = _filled(self.without_comments, texts, b'"')

    def find(self, pattern: bytes) -> list[int]:
        """Give the offset of each match in the code."""
        return [match.start() for match in re.finditer(pattern, self.code)]

    def leaf_at(self, offset: int) -> Node:
        return self._leaves[max(0, bisect_right(self._starts, offset) - 1)]

    def leaves(self, start: int, end: int) -> list[Node]:
        return self._leaves[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def tokens(self, start: int, end: int) -> list[str]:
        """List the tokens between two offsets, so that they are the same after formatting."""
        return [_token(leaf) for leaf in self.leaves(start, end) if leaf.type not in _LAYOUT]


def _filled(content: bytes, nodes: list[Node], filler: bytes) -> bytes:
    """Overwrite these nodes, and leave every offset and line as it was."""
    filled = bytearray(content)
    for node in nodes:
        filled[node.start : node.end] = re.sub(rb"[^\n]", filler, content[node.start : node.end])
    return bytes(filled)


def _token(leaf: Node) -> str:
    if leaf.named and leaf.type in _TEXT:
        return f"'{_QUOTES.sub('', leaf.text)}'"
    return leaf.text
