"""Turns the syntax of JavaScript, TypeScript, Go and Rust into tokens in a normal form."""

import re
from bisect import bisect_left
from collections import Counter

from improve.checks.behaviour.statements import UNUSED, variable
from improve.source.node import Node

FUNCTIONS = {
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function", "generator_function_declaration"),
    *("method_declaration", "func_literal"),  # Go
    *("function_item", "closure_expression"),  # Rust
}
# The parts of a statement that the running program does not depend on.
_LEFT_OUT = {
    *("type_annotation", "type_predicate_annotation", "asserts_annotation", "implements_clause"),
    *("accessibility_modifier", "override_modifier", "readonly", "abstract"),
    *("lifetime", "mutable_specifier", "visibility_modifier", "attribute_item"),  # Rust
    *(
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "<",
        ">",
        ",",
        ";",
        ":",
        "const",
        "let",
        "var",
        "function",
        "=>",
    ),
}
_GENERICS = {"type_arguments", "type_parameters"}  # Go and Rust choose code by their arguments
_WRAPPERS = {
    *("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"),
    *("required_parameter", "optional_parameter", "formal_parameters", "expression_statement"),
    *("reference_expression", "expression_list"),
}
_SYNONYMS = {
    "variable_declaration": "lexical_declaration",
}
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_PATTERNS = ("expression_list", "array_pattern", "tuple_pattern", "tuple_struct_pattern")
# Where a name is declared: the node's type, and the field.
_DECLARED_IN = {
    *(("variable_declarator", "name"), ("for_in_statement", "left"), ("catch_clause", "parameter")),
    *(("formal_parameters", None), ("arrow_function", "parameter")),
    *(("required_parameter", "pattern"), ("optional_parameter", "pattern")),
    *(("short_var_declaration", "left"), ("range_clause", "left"), ("var_spec", "name")),
    *(("parameter_declaration", "name"), ("parameter", "pattern"), ("closure_parameters", None)),
    *(("let_declaration", "pattern"), ("for_expression", "pattern")),
}


class NameCounts:
    """Knows how often each name occurs in each function of a file."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._counts: dict[Node, Counter[str]] = {}

    def occurs_once(self, name: Node, scope: Node | None = None) -> bool:
        scope = scope or next((it for it in name.ancestors() if it.type in FUNCTIONS), self._root)
        if scope not in self._counts:
            self._counts[scope] = Counter(word for it in scope.walk() for word in _mentions(it))
        return self._counts[scope][name.text] == 1

    def is_unused(self, name: Node) -> bool:
        """Say whether this declares a variable that nothing else names."""
        if name.text == UNUSED:
            return True
        if name.type != "identifier" or not is_declared(name):
            return False
        is_local = any(it.type in FUNCTIONS for it in name.ancestors())
        is_exported = any(it.type in ("export_statement", "source_file") for it in name.ancestors())
        return (is_local or not is_exported) and self.occurs_once(name)


def _mentions(node: Node) -> list[str]:
    if node.type == "string_literal":  # Rust's format strings name variables
        return re.findall(r"\{(\w+)", node.text)
    return [node.text] if node.type in _NAMES else []


def is_declared(name: Node) -> bool:
    node = name
    while node.parent and node.parent.type in _PATTERNS and node.field != "type":
        node = node.parent
    return node.parent is not None and (node.parent.type, node.field) in _DECLARED_IN


def is_left_out(node: Node, language: str) -> bool:
    assert node.parent
    if node.field == "operator":
        return False
    if node.type in _GENERICS:
        return node.type == "type_parameters" or language not in ("go", "rust")
    if node.parent.type in ("as_expression", "satisfies_expression"):
        return node is not node.parent.children[0]
    if node.type in ("?", "!") and node.parent.type.endswith(("_definition", "_parameter")):
        return True
    if node.type == "," and node.parent.type in ("array", "array_pattern"):  # `[a, , b]` has a hole
        siblings = node.parent.children
        return siblings[bisect_left(siblings, node.start, key=lambda it: it.start) - 1].named
    if node.type == ":":  # in Go, `a[:n]` is not `a[n:]`
        return node.parent.type != "slice_expression"
    is_mere_sign = node.parent.type in ("non_null_expression", "reference_expression")
    return node.type in _LEFT_OUT or (is_mere_sign and not node.named)


def label_of(node: Node) -> str | None:
    """Give the token that opens a node with children, unless the node only wraps them."""
    if node.type == "function_expression" and _could_be_an_arrow(node):
        return "arrow_function"
    return None if node.type in _WRAPPERS else _SYNONYMS.get(node.type, node.type)


def _could_be_an_arrow(function: Node) -> bool:
    """One that is assigned to a name may be called with `new`."""
    if function.parent and function.parent.type in ("variable_declarator", "assignment_expression"):
        return False
    leaves = [node.text for node in function.walk() if not node.children]
    return "this" not in leaves and "arguments" not in leaves


def children_of(node: Node) -> list[Node]:
    if node.type == "export_clause":
        return sorted(node.parts, key=lambda part: part.text)
    return node.children


def text_pieces(node: Node) -> list[str | Node] | None:
    """Split a JavaScript string, template or sum of strings into its text and its values."""
    if node.type == "string" and node.named:
        return [_unescaped(node.text[1:-1])]
    if node.type == "template_string":
        return [_piece_of_template(part) for part in node.parts]
    terms = []
    while node.type == "binary_expression" and node.text_of("operator") == "+":
        node, last = node.parts[0], node.parts[-1]
        terms.append(last)
    terms = [node, *reversed(terms)]
    # In `a + b + "c"`, the first sum may be one of numbers.
    if not any(term.named and term.type in ("string", "template_string") for term in terms[:2]):
        return None
    return [piece for term in terms for piece in _pieces_of_term(term)]


def _piece_of_template(part: Node) -> str | Node:
    is_value = part.type == "template_substitution" and part.parts
    return part.parts[0] if is_value else _unescaped(part.text)


def _pieces_of_term(term: Node) -> list[str | Node]:
    pieces = text_pieces(term)
    return [term] if pieces is None else pieces


def _unescaped(text: str) -> str:
    """In JavaScript, a backslash before other punctuation changes nothing."""
    return re.sub(r"(\\\\)|\\(?=[^\w\s])", r"\1", text)


def leaf_token(node: Node, names: NameCounts) -> str | None:
    """Give the token of a node that is not to be looked into."""
    if node.type == "interface_type" and not node.parts:
        return "any"
    if node.type == "string" and node.field == "key":
        return node.text[1:-1]
    if node.type == "string" and node.named:
        return None
    if node.children:
        return None
    if names.is_unused(node):
        return UNUSED
    if node.type == "jsx_text":
        return " ".join(node.text.split())
    return variable(node.text) if node.type == "identifier" else node.text
