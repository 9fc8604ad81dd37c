"""Finds the suppressions in a Rust file, which are attributes such as `#[allow(dead_code)]`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from improve.checks.parsing import STRINGS, Node
from improve.checks.suppressions.model import WHOLE_FILE, Suppression

_TOOLS = r"\b(?:clippy|coverage\w*|tarpaulin\w*)\b"
_LINTS = re.compile(r"(?:^|[(,])(?:allow|expect)\(([^()]*)\)")
_OTHER_ATTRIBUTES = {
    "coverage": r"\bcoverage\(off\)|\bno_coverage\b(?<!feature\(no_coverage)|\btarpaulin::skip\b",
    "cfg": (
        rf"(?:^|,)cfg\((?:.*\bnot\(.*{_TOOLS}|any\(\)|false\))"
        rf"|^cfg_attr\(.*{_TOOLS}.*,cfg\("
    ),
    "derived": r"\bautomatically_derived\b",  # Clippy and coverage both pass over derived code
    "format": r"\brustfmt(?:::|_)skip\b",
}
_ASKS_FOR_A_TOOL = re.compile(rf'cfg!\s*\([^"]*{_TOOLS}')


def suppressions(root: Node) -> Iterator[Suppression]:
    for parent in root.walk():
        for index, node in enumerate(parent.children):
            if node.type == "inner_attribute_item":
                yield from _in_attribute(node, parent.parent)
            elif node.type == "attribute_item":
                yield from _in_attribute(node, _next_item(parent, index))
            elif _is_attribute_in_macro(parent, index):
                yield from _in_attribute(node, parent)
            elif node.type == "macro_invocation" and _ASKS_FOR_A_TOOL.match(node.text):
                yield Suppression("cfg", frozenset(), 1, node.line, node.text)


def _is_attribute_in_macro(parent: Node, index: int) -> bool:
    """Recognises an attribute in a macro, where the grammar leaves it as mere tokens."""
    node = parent.children[index]
    if node.type != "token_tree" or not node.text.startswith("["):
        return False
    tokens_before = parent.children[max(index - 2, 0) : index]
    return "".join(token.type for token in tokens_before).endswith(("#", "#!"))


def _next_item(parent: Node, index: int) -> Node | None:
    """The item that an outer attribute applies to. None for `mod name;`, which is a whole file."""
    for later in range(index, len(parent.children)):
        item = parent.children[later]
        if item.type == "mod_item" and not item.get("body"):
            return None
        if item.type != "attribute_item":
            return item
    return parent.children[index]


def _in_attribute(attribute: Node, target: Node | None) -> Iterator[Suppression]:
    """The suppressions in an attribute. Without a target, they apply to a whole file."""
    found = Suppression("", frozenset(), WHOLE_FILE, attribute.line, attribute.text)
    if target:
        found = replace(found, reach=target.height, target=target.title)
    content = _content(attribute)
    for listed in _LINTS.findall(content):
        lints = frozenset(lint for lint in listed.split(",") if lint and "=" not in lint)
        if lints:
            yield replace(found, tool="rustc", codes=frozenset() if "warnings" in lints else lints)
    for tool, pattern in _OTHER_ATTRIBUTES.items():
        if re.search(pattern, content):
            yield replace(found, tool=tool)


def _content(attribute: Node) -> str:
    """What is between an attribute's brackets, without spaces, comments or strings."""
    tokens = [node for node in attribute.walk() if not node.children and node.type not in STRINGS]
    joined = "".join(token.text.removeprefix("r#") for token in tokens)
    return joined.lstrip("#![").removesuffix("]")
