"""Reads JavaScript, TypeScript, Go and Rust into statements in a normal form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from improve.checks.behaviour import tree_tokens
from improve.checks.behaviour.statements import CodeStatement, Kind, otherwise, variable
from improve.checks.behaviour.tree_imports import required_by
from improve.checks.behaviour.tree_tokens import FUNCTIONS, NameCounts
from improve.source.node import Node
from improve.source.parsing import parse

_BLOCKS = {
    *("statement_block", "class_body", "switch_body"),
    *("block", "statement_list", "declaration_list", "match_block"),
}
_CASES = ("switch_case", "switch_default")
_WITHOUT_EFFECT = {
    *("import_statement", "empty_statement", "hash_bang_line", "ambient_declaration"),
    *("interface_declaration", "type_alias_declaration", "function_signature", "index_signature"),
    *("method_signature", "abstract_method_signature"),
    *("package_clause", "import_declaration"),  # Go
    *("use_declaration", "attribute_item", "inner_attribute_item", "type_item"),  # Rust
}
_EFFECTS = {
    *("call_expression", "new_expression", "await_expression", "yield_expression", "delete"),
    *("assignment_expression", "augmented_assignment_expression", "update_expression", "<-"),
    *("macro_invocation", "try_expression", "compound_assignment_expr", "spread_element"),
    *("return_expression", "break_expression", "continue_expression"),
}
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_ASSIGNMENTS = (
    "variable_declarator",
    "let_declaration",
    "assignment_statement",
    "short_var_declaration",
)
# By the first word of a node's type.
_KINDS: dict[str, tuple[Kind, str]] = {
    "return": ("exit", "a return"),
    "throw": ("exit", "a throw"),
    "break": ("exit", "a break"),
    "continue": ("exit", "a continue"),
    "for": ("other", "a loop"),
    "while": ("other", "a loop"),
    "try": ("other", "a try"),
    "augmented": ("other", "an assignment"),
    **dict.fromkeys(
        ("assignment", "lexical", "variable", "let", "short"), ("other", "an assignment")
    ),
}


def statements_in(source: bytes, language: str) -> list[CodeStatement]:
    root, _ = parse(source, language)
    return _Reader(language, NameCounts(root)).block(root.parts)


@dataclass
class _Parts:
    """What is found in one statement's syntax."""

    tokens: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    body: list[CodeStatement] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)


@dataclass
class _Reader:
    language: str
    names: NameCounts

    def block(self, nodes: Sequence[Node], gives_value: bool = False) -> list[CodeStatement]:
        """With `gives_value`, a last expression is what the function returns, as in Rust."""
        statements = []
        is_test = False
        for node in nodes:
            if node.type == "attribute_item":
                is_test = is_test or node.text in ("#[cfg(test)]", "#[test]")
            elif is_test:
                is_test = False
            else:
                statements += self._statements(node, gives_value and node is nodes[-1])
        return statements

    def _statements(self, node: Node, gives_value: bool) -> list[CodeStatement]:
        is_value = node.type != "expression_statement" or node.children[-1].type != ";"
        gives_value = gives_value and is_value and not node.type.endswith("_declaration")
        node = _unwrapped(node)
        if node.type in _WITHOUT_EFFECT or _declares_only_types(node) or required_by(node):
            return []
        if node.type in _BLOCKS or node.type == "else_clause":
            return self.block(node.parts, gives_value)
        if node.type in ("if_statement", "if_expression"):
            return self._branches(node, gives_value)
        if node.type in _DECLARATIONS:
            return [it for part in node.parts for it in self._statements(part, False)]
        if node.type in ("return_statement", "return_expression"):
            return [self._statement(node, "exit", "a return", node.parts, "return")]
        if gives_value:
            return [self._statement(node, "exit", "a return", [node], "return")]
        if (values := self._discarded_values(node)) is not None:
            return [self._plain(value) for value in values if _has_effect(value)]
        return [self._plain(node)]

    def _branches(self, node: Node, gives_value: bool) -> list[CodeStatement]:
        heading = [it for it in node.parts if it.field in ("initializer", "condition")]
        first, second = (node.get(name) for name in ("consequence", "alternative"))
        gives_value = gives_value and second is not None
        body = self._statements(first, gives_value) if first else []
        branch = self._statement(node, "if", "a condition", heading, "if")
        branch = replace(branch, body=[*branch.body, *body])
        return [branch, *otherwise(branch, self._statements(second, gives_value) if second else [])]

    def _discarded_values(self, node: Node) -> list[Node] | None:
        """Give what a statement computes, if it only assigns that to variables that are unused."""
        if node.type == "string":  # such as "use strict", of which linters remove the needless
            return []
        target = node.get("name", "pattern", "left")
        if node.type not in _ASSIGNMENTS or target is None or node.get("alternative"):
            return None
        targets = target.parts if target.type == "expression_list" else [target]
        if not all(map(self.names.is_unused, targets)):
            return None
        value = node.get("value", "right")
        if value is None:
            return []
        if value.type in FUNCTIONS:
            return None  # another script may call it
        return value.parts if value.type == "expression_list" else [value]

    def _plain(self, node: Node) -> CodeStatement:
        kind, description = _KINDS.get(node.type.partition("_")[0], ("other", "a statement"))
        declared = node.get("declaration") or node  # of an export
        name = declared.get("name")
        is_definition = declared.type in FUNCTIONS or declared.get("body") is not None
        if name and is_definition:
            kind, description = "definition", f"the definition of {name.text}"
        elif called := node.get("function", "macro"):
            last = called.get("property", "field", "name") or called
            description = "a call" if last.children else f"a call to {last.text}()"
        statement = self._statement(node, kind, description, [node])
        return replace(statement, is_unused=self._is_dead_function(node))

    def _is_dead_function(self, node: Node) -> bool:
        """Say whether a function is private to its file or package, and is not named here."""
        name = node.get("name")
        value = node.get("value")
        is_function = node.type in ("function_declaration", "function_item")
        if name is None or not (is_function or (value and value.type in FUNCTIONS)):
            return False
        outer = list(node.ancestors())
        is_exported = any(it.type in ("export_statement", "impl_item") for it in outer[:2])
        is_public = is_exported or node.children[0].type == "visibility_modifier"  # Rust's `pub`
        if self.language == "go":
            is_public = name.text[0].isupper() or name.text in ("init", "main")
        return not is_public and self.names.occurs_once(name, outer[-1])

    def _statement(
        self, node: Node, kind: Kind, description: str, nodes: Sequence[Node], label: str = ""
    ) -> CodeStatement:
        parts = _Parts(tokens=[label], lines=[node.line])
        for inner in nodes:
            self._gather(inner, parts)
        lines = tuple(dict.fromkeys(parts.lines))
        variables = tuple(dict.fromkeys(parts.variables))
        return CodeStatement(kind, description, tuple(parts.tokens), lines, parts.body, variables)

    def _gather(self, node: Node, parts: _Parts) -> None:
        if (token := tree_tokens.leaf_token(node, self.names)) is not None:
            parts.tokens += [token] if token else []
            parts.lines.append(node.line)
            return
        if (pieces := tree_tokens.text_pieces(node)) is not None:
            self._gather_text(pieces, parts)
            return
        if node.type in FUNCTIONS:
            declared = [it for it in node.walk() if it.type == "identifier"]
            parts.variables += [
                variable(it.text) for it in filter(tree_tokens.is_declared, declared)
            ]

        label = tree_tokens.label_of(node)
        parts.tokens += [label] if label else []
        for child in tree_tokens.children_of(node):
            if tree_tokens.is_left_out(child, self.language):
                continue
            if child.type in _BLOCKS or (child.field == "body" and _holds_statements(node)):
                self._add_block(child, node, parts)
            else:
                self._gather(child, parts)
        parts.tokens += ["end"] if label else []

    def _gather_text(self, pieces: Sequence[str | Node], parts: _Parts) -> None:
        parts.tokens.append('"')
        for piece in pieces:
            if isinstance(piece, str):
                parts.tokens[-1] += piece
            else:
                self._gather(piece, parts)
                parts.tokens.append('"')

    def _add_block(self, block: Node, owner: Node, parts: _Parts) -> None:
        is_short_function = owner.type in FUNCTIONS and block.type not in _BLOCKS
        is_rust_function = owner.type in FUNCTIONS and self.language == "rust"
        body = self._statements(block, gives_value=is_short_function or is_rust_function)
        if owner.type in _CASES:
            parts.body += body
        else:
            lines = body[0].lines if body else (block.line,)
            parts.body.append(CodeStatement("other", "a block", ("block",), lines, body))


def _holds_statements(node: Node) -> bool:
    return node.type in FUNCTIONS or node.type in _CASES or node.type.endswith("_statement")


def _unwrapped(node: Node) -> Node:
    while node.type in ("expression_statement", "parenthesized_expression") and node.parts:
        node = node.parts[0]
    return node


def _declares_only_types(node: Node) -> bool:
    if node.type != "export_statement":
        return False
    return any(it.type == "type" or it.type in _WITHOUT_EFFECT for it in node.children)


def _has_effect(value: Node) -> bool:
    return any(node.type in _EFFECTS for node in value.walk())
