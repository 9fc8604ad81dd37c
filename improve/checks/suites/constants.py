"""Evaluates JavaScript, Rust and Go expressions that do not depend on the code under test."""

import operator
import re
from collections.abc import Callable
from itertools import islice
from typing import Any

from improve.checks.parsing import STRINGS, Node

UNKNOWN = object()
_DEPTH = 12  # a deeper expression counts as unknown
_WORDS = {"true": True, "false": False, "null": None, "nil": None, "undefined": None}
_NUMBERS = ("number", "int_literal", "integer_literal", "float_literal")
_WRAPPERS = (
    "parenthesized_expression",
    "as_expression",
    "non_null_expression",
    "expression_statement",
)
_DECLARATIONS = (
    "variable_declarator",
    "let_declaration",
    "const_item",
    "short_var_declaration",
    "const_spec",
    "var_spec",
)
_SCOPES = ("statement_block", "block", "program", "source_file", "declaration_list")
_READERS = ("arguments", "argument_list", "binary_expression", "parenthesized_expression")
_VARIABLE = (
    "identifier",
    "shorthand_property_identifier",
    "this",
    "self",
    "metavariable",
    "ERROR",
    "regex",
)
_CONSTRUCTORS = {"Some", "Ok", "Err", "None", "vec", "Boolean", "Math", "len"}
_LENGTH = re.compile(r"(?s)(?:len|cap)\(.*\)|.*\.(?:length|size|len\(\)|count\(\))")
_EMPTY = re.compile(r"(?s)(?:&|vec!)?\[\s*\]|0|0\.\.0|(?:\[\]|map\[).*\{\s*\}")
_OPPOSITES = {
    "==": "!=",
    "===": "!==",
    "<": ">=",
    ">": "<=",
    "is_ok": "is_err",
    "is_some": "is_none",
}
_OPERATORS: dict[str, Callable[[Any, Any], object]] = {
    "==": operator.eq,
    "===": operator.eq,
    "!=": operator.ne,
    "!==": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": lambda left, right: float(left) * float(right),
}


def tokens(node: Node) -> list[str]:
    """Without what a formatter may change: spaces, comments, separators and the style of quotes."""
    leaves = (
        leaf for leaf in node.walk() if not leaf.children and leaf.type not in (",", ";", "\n")
    )
    return [
        '"' + leaf.text[1:-1].replace("\\", "") + '"' if leaf.type == "string" else leaf.text
        for leaf in leaves
    ]


def unwrapped(node: Node) -> Node:
    while node.parts and (
        node.type in _WRAPPERS or (node.type == "expression_list" and len(node.parts) == 1)
    ):
        node = node.parts[0]
    return node


class Constants:
    def __init__(self, root: Node) -> None:
        self.uses: dict[str, list[Node]] = {}
        self._declared: dict[tuple[Node | None, str], tuple[Node, Node]] = {}
        self._meanings: dict[Node, Node | None] = {}
        for node in root.walk():
            if node.type.endswith("identifier") and not node.children:
                self.uses.setdefault(node.text, []).append(node)
            elif node.type in _DECLARATIONS:
                name, value = node.get("name", "pattern", "left"), node.get("value", "right")
                if name and value and unwrapped(name).type == "identifier":
                    scope = next(
                        (above for above in node.ancestors() if above.type in _SCOPES), None
                    )
                    self._declared[scope, name.text] = unwrapped(name), unwrapped(value)

    def bound(self, node: Node) -> Node | None:
        """What a variable was given, if nothing can have assigned to it since."""
        if node.type != "identifier":
            return None
        name = node.text
        for scope in islice(node.ancestors(), 100):
            if declared := self._declared.get((scope, name)):
                target, value = declared
                if target not in self._meanings:
                    uses = (use for use in self.uses[name] if scope.start <= use.start < scope.end)
                    # Another file of a Go package may assign to its variables.
                    is_shared = scope.type == "source_file" and bool(
                        target.parent and target.parent.type == "var_spec"
                    )
                    is_stable = not is_shared and all(
                        use is target or _only_reads(use) for use in uses
                    )
                    self._meanings[target] = value if is_stable else None
                return self._meanings[target]
        return None

    def value(self, node: Node | None, depth: int = _DEPTH) -> object:
        if node is None or not depth:
            return UNKNOWN
        node = unwrapped(node)
        if node.type == "binary_expression":
            return self._binary(node, depth - 1)
        if node.type == "unary_expression" and node.children[0].type in ("!", "-"):
            inner = self.value(node.children[-1], depth - 1)
            if node.children[0].type == "!":
                return inner if inner is UNKNOWN else not inner
            return -inner if isinstance(inner, float) else UNKNOWN
        return self.value(bound, depth - 1) if (bound := self.bound(node)) else _literal(node)

    def truth(self, node: Node | None) -> bool | None:
        return None if (value := self.value(node)) is UNKNOWN else bool(value)

    def _binary(self, node: Node, depth: int) -> object:
        first, sign, second = node.children[0], node.text_of("operator"), node.children[-1]
        left, right = self.value(first, depth), self.value(second, depth)
        if sign in ("&&", "||"):
            decisive = sign == "||"
            if left is not UNKNOWN:
                return left if bool(left) == decisive else right
            return decisive if right is decisive or _are_opposites(first, second) else UNKNOWN
        if sign not in _OPERATORS:
            return UNKNOWN
        if left is UNKNOWN or right is UNKNOWN:
            if sign not in "+-*" and self.same(first, second):
                return _OPERATORS[sign](0, 0)
            if isinstance(right, float) and never_negative(first) and sign not in "+-*":
                return (
                    _OPERATORS[sign](0, right)
                    if right < 0 or (right == 0 and sign in ("<", ">="))
                    else UNKNOWN
                )
            return UNKNOWN
        try:
            return _OPERATORS[sign](left, right)
        except (TypeError, ValueError):
            return UNKNOWN

    def is_fixed(self, node: Node) -> bool:
        """Whether it is made of nothing but literals."""
        if self.value(node) is not UNKNOWN:
            return True
        variables = (
            leaf for leaf in node.walk() if leaf.type in _VARIABLE or leaf.type == "type_identifier"
        )
        return all(
            leaf.text in _CONSTRUCTORS or self.value(leaf) is not UNKNOWN for leaf in variables
        )

    def is_empty(self, node: Node | None) -> bool:
        return bool(node and _EMPTY.fullmatch((self.bound(node) or node).text))

    def same(self, first: Node, second: Node) -> bool:
        first, second = unwrapped(first), unwrapped(second)
        for one, other in ((first, second), (second, first)):
            if (bound := self.bound(one)) and self.bound(other) and tokens(bound) == [other.text]:
                return True
        return first.type == second.type and tokens(first) == tokens(second)

    def must_hold(self, operands: list[Node], expects: bool = True) -> bool:
        """Whether a claim is empty: that one operand is true, or that two are equal.

        `expects` says if they should be equal.

        A constant claim that is false is not empty: it marks a place that must not be reached.
        """
        if len(operands) > 1 and self.same(*operands[:2]):
            return expects
        if not all(map(self.is_fixed, operands[:2])):
            return False
        values = [self.value(operand) for operand in operands[:2]]
        if not values or UNKNOWN in values:
            return True
        return (bool(values[0]) if len(values) == 1 else values[0] == values[1]) == expects


def never_negative(node: Node) -> bool:
    return node.type != "binary_expression" and bool(_LENGTH.fullmatch(node.text))


def _only_reads(use: Node) -> bool:
    parent = use.parent
    if parent and parent.type == "expression_list":
        use, parent = parent, parent.parent
    if parent is None or use.type in ("property_identifier", "field_identifier"):
        return True
    is_negated = parent.type == "unary_expression" and parent.children[0].type in ("!", "-")
    return (
        parent.type in _READERS
        or is_negated
        or use.field in ("condition", "right")
        or (use.field == "value" and parent.type in (*_DECLARATIONS, "for_expression"))
    )


def _literal(node: Node) -> object:
    if node.type in STRINGS and node.type != "regex":
        return node.text[1:-1]
    if node.type == "template_string":
        return UNKNOWN if "${" in node.text else node.text[1:-1]
    if node.type in _NUMBERS:
        return float(node.text) if re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", node.text) else UNKNOWN
    return _WORDS.get(node.text, UNKNOWN) if node.end - node.start < 10 else UNKNOWN


def _are_opposites(first: Node, second: Node) -> bool:
    one, other = tokens(unwrapped(first)), tokens(unwrapped(second))
    if ["!", *one] == other or ["!", *other] == one:
        return True
    changed = [pair for pair in zip(one, other, strict=False) if pair[0] != pair[1]]
    is_simple = len(one) == len(other) and len(changed) == 1 and not {"&&", "||"} & set(one)
    return is_simple and any(_OPPOSITES.get(a) == b for a, b in (changed[0], changed[0][::-1]))
