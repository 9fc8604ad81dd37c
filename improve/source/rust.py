"""Rust, with `cargo test`."""

import re
from collections.abc import Iterator
from functools import partial

from improve.source.forms import (
    Declaration,
    FormsOfBugs,
    FormsOfTests,
    Marker,
    SourceLanguage,
    Templates,
)
from improve.source.node import Node

_TEST = re.compile(r"#\[\s*(?:\w+::)*(?:\w*test|test_case|quickcheck)\b")
_ALLOW = r"(?:cfg_attr\(.*)?\b(?:allow|expect)\s*\(([^()]*)\)"
_NOT_FOR_A_TOOL = r"cfg(?:_attr)?\((?:.*\bnot\(.*(?:{})|any\(\)|false\))"
_attribute = partial(Marker, is_a_comment=False)


def _may_hold_tests(path: str, content: bytes) -> bool:
    return b"test" in content or b"quickcheck" in content


def _declaration(node: Node) -> Declaration | None:
    body = node.get("body")
    if node.type not in ("function_item", "mod_item") or body is None:
        return None
    attributes = list(_attributes(node))
    start = attributes[-1].start if attributes else node.start
    is_group = node.type == "mod_item"
    if not is_group and not any(_TEST.match(attribute.text) for attribute in attributes):
        return None
    returns_a_result = not is_group and node.get("return_type") is not None
    may_panic = any("should_panic" in attribute.text for attribute in attributes)
    name = node.text_of("name")
    return Declaration(name, start, node.end, body, is_group, returns_a_result or may_panic)


def _attributes(item: Node) -> Iterator[Node]:
    """Yield the attributes before an item, the nearest first."""
    earlier = item.previous
    while earlier and earlier.type == "attribute_item":
        yield earlier
        earlier = earlier.previous


def _returned(node: Node) -> Node | None:
    if node.type == "return_expression":
        return node.parts[0] if node.parts else None
    body = node.get("body") if node.type == "function_item" and node.get("return_type") else None
    last = body.parts[-1] if body and body.parts else None
    return last if last and not last.text.endswith(";") else None


def _is_droppable(node: Node) -> bool:
    if node.type != "expression_statement" or node.children[-1].type != ";":
        return False
    return node.parts[0].type in ("call_expression", "compound_assignment_expr")


RUST = SourceLanguage(
    suffixes=(".rs",),
    grammar="tree_sitter_rust.language",
    functions=frozenset({"function_item", "closure_expression"}),
    classes=frozenset({"impl_item", "trait_item"}),
    tests=FormsOfTests(
        may_hold_tests=_may_hold_tests,
        declaration=_declaration,
        assertion=rb"""(?x) \b\w*(?:assert|check|verify|test)\w*\s*(?:[!(]|::<)
            | \b(?:panic|unreachable)! | \.(?:unwrap|expect)(?:_err)?\(""",
        hollow_assertion=rb"assert!\(true\)",
        skip=rb"#\[(?:ignore\b|should_panic\b|cfg\((?!test\))|cfg_attr\(.*\bignore\b)",
        conditional_skip=r"should_panic|#!?\[cfg(?!\((?:any\(\)|false)\))",
        skip_of_file=rb"#!\[cfg\((?!test\))",
    ),
    bugs=FormsOfBugs(
        templates=Templates(
            expression="({bug})",
            dropped="if false { {code} }",
            early_return="if true { return; } {code}",
        ),
        has_switch=False,
        failed_assertion=r"panicked at (?!\S*src/)|did not panic as expected",
        conditions={"if_expression": 0, "while_expression": 0},
        negation="!({})",
        operations=frozenset({"binary_expression"}),
        operators={"&&": "||", "||": "&&"},
        numbers=frozenset({"integer_literal", "float_literal"}),
        booleans={"true": "false", "false": "true"},
        returned=_returned,
        is_droppable=_is_droppable,
        wrong_values={
            r"[iu](?:\d+|size)\Z": "({}) ^ 1",
            r"f\d+\Z": "({}) + 1.0",
            r"String\Z": '({}) + "x"',
            r"bool\Z": "!({})",
        },
        valueless=frozenset({"let_condition", "let_chain"}),
        closed=frozenset(
            {"token_tree", "attribute_item", "match_pattern", "array_type", "type_arguments"}
            | {"const_item", "static_item"}
        ),
        left_alone=r"mod tests?\b",
    ),
    markers=(
        _attribute(rf"#\[\s*{_ALLOW}"),
        _attribute(rf"#!\[\s*{_ALLOW}", is_wide=True),
        _attribute(rf"#!?\[\s*{_NOT_FOR_A_TOOL.format('clippy')}"),
        _attribute(r"#\[\s*(?:automatically_derived|rustfmt::skip)"),
        _attribute(
            rf"#!?\[.*(?:coverage\(off\)|tarpaulin::skip|{_NOT_FOR_A_TOOL.format('coverage|tarpaulin')})",
            is_for_coverage=True,
        ),
    ),
    marker_nodes=frozenset({"attribute_item", "inner_attribute_item"}),
)
