"""Parses source files. Nothing here recurses, so depth is no limit."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from improve.source import SOURCE_LANGUAGES
from improve.source.node import Node

if TYPE_CHECKING:
    import tree_sitter

COMMENTS = ("comment", "line_comment", "block_comment")
STRINGS = (
    "string",
    "string_literal",
    "raw_string_literal",
    "interpreted_string_literal",
    "char_literal",
    "regex",
)


@cache
def _grammar(language: str) -> "tree_sitter.Language":
    from tree_sitter import Language

    module, function = SOURCE_LANGUAGES[language].grammar.split(".")
    return Language(getattr(import_module(module), function)())


def _tree(source: bytes, language: str) -> "tree_sitter.Tree":
    from tree_sitter import Parser

    # Go's grammar needs the last line to end.
    return Parser(_grammar(language)).parse(source + b"\n")


def parse(source: bytes, language: str) -> tuple[Node, list[Node]]:
    """Returns the tree, and the comments, which are kept out of it. Strings have no children."""
    cursor = _tree(source, language).walk()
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
