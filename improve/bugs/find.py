"""Finds the bugs that can be planted in a source file, by the forms in its language's table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from improve.checks.diff import MAX_FILE, Version
from improve.measure.reading import PlantedBug
from improve.source import SOURCE_LANGUAGES, language_of
from improve.source.node import Node
from improve.source.parsing import STRINGS, first_error, parse
from improve.text import decode, one_line

# In the order in which they are tried. Tests that check a result mostly catch the first.
Kind = Literal["result", "condition", "statement", "operator", "assignment", "constant", "body"]

_OPERATORS = {
    "+": "-",
    "-": "+",
    "*": "+",
    "/": "*",
    "<": "<=",
    "<=": "<",
    ">": ">=",
    ">=": ">",
    "==": "!=",
    "!=": "==",
}
_EQUALITY = ("==", "!=", "===", "!==", "is", "is not", "in", "not in")
_NAMES = ("key", "name", "property", "label", "pattern")
_STATEMENT = re.compile(r"_statement|_declaration|_clause")
_LONGEST_CODE = 400  # bytes of an expression that is written twice
_SHOWN = 60


@dataclass(frozen=True)
class Bug:
    """One change to the code between two offsets."""

    planted: PlantedBug
    kind: Kind
    start: int
    end: int
    replacement: str = ""  # of an expression. Without it, the kind's template makes the change
    statement_line: int = 0  # some tools count only a statement's first line


@dataclass
class Function:
    """A function, without the functions within it. The top level of a file is one too."""

    path: str
    line: int  # of its header; 0 for the top level
    lines: set[int] = field(default_factory=set)  # of its body
    bugs: list[Bug] = field(default_factory=list)

    @property
    def has_lines_below_its_header(self) -> bool:
        """Loading a file covers a header's line, whether or not the function is called."""
        return bool(self.lines - {self.line})


def functions_of(version: Version, prefix: str, path: str) -> list[Function]:
    """List those of a file in a commit. `path` is from the run's folder, which is `prefix`."""
    content = version.read(prefix + path)
    if content is None or len(content) > MAX_FILE or version.link_target(prefix + path):
        return []
    return functions_in(path, content)


def functions_in(path: str, content: bytes) -> list[Function]:
    """List a file's top level, and then its functions. A file that we cannot read has none."""
    language = language_of(path)
    if language is None or first_error(content, language) is not None:
        return []
    try:
        decode(content, strict=True)
    except UnicodeDecodeError:
        return []
    return _Finder(path, content, language).functions()


class _Finder:
    def __init__(self, path: str, content: bytes, language: str) -> None:
        self.path = path
        self.content = content
        self.language = SOURCE_LANGUAGES[language]
        self.forms = self.language.bugs
        self.operators = {**_OPERATORS, **self.forms.operators}
        self.root, _ = parse(content, language)

    def functions(self) -> list[Function]:
        top = Function(self.path, 0, set(self.root.lines))
        found = [top]
        seen: set[PlantedBug] = set()
        # Each node comes with its function, that function's node, and its statement.
        stack: list[tuple[Node, Function, Node | None, Node]] = [(self.root, top, None, self.root)]
        while stack:
            node, function, owner, statement = stack.pop()
            if _STATEMENT.search(node.type):
                statement = node
            if self._is_left_alone(node):
                continue
            if body := self._own_body(node, is_nested=owner is not None):
                function.lines -= set(body.lines)
                function = Function(self.path, node.line, set(body.lines))
                owner = node
                found.append(function)
            bugs = self._in_function(node, owner) if owner else self._at_top_level(node)
            for kind, place, change, replacement in bugs:
                planted = PlantedBug(self.path, place.line, change)
                if planted not in seen and not self._begins_a_statement(place, kind):
                    seen.add(planted)
                    bug = Bug(planted, kind, place.start, _end(place), replacement, statement.line)
                    function.bugs.append(bug)
            stack += [(child, function, owner, statement) for child in reversed(node.children)]
        return found

    def _is_left_alone(self, node: Node) -> bool:
        if node.type in self.forms.closed or (node.field in _NAMES and not node.children):
            return True
        is_candidate = node.named and bool(node.children) and node.parent is not None
        # A block begins with its first statement, and is not left alone for that one's sake.
        is_a_block = node.type in ("block", "statement_list")
        if not is_candidate or is_a_block:
            return False
        return bool(re.match(self.forms.left_alone, node.beginning(80)))

    def _own_body(self, node: Node, is_nested: bool) -> Node | None:
        """Give the body of a function. One that is a mere expression belongs to that around it."""
        body = node.get("body") if node.named and node.type in self.language.functions else None
        return body if body and (body.type.endswith("block") or not is_nested) else None

    def _at_top_level(self, node: Node) -> Iterator[tuple[Kind, Node, str, str]]:
        if node.type in self.forms.assigned:
            value = node.get(self.forms.assigned[node.type])
            if value and not self._has_no_value(value):
                yield "assignment", value, f"{_shown(node.parts[0])} → a wrong value", ""

    def _in_function(self, node: Node, owner: Node) -> Iterator[tuple[Kind, Node, str, str]]:
        """Yield each bug's kind, the node that it changes, its words, and any replacement."""
        forms = self.forms
        for bug in self._at_top_level(node):
            if not self._another_constant(bug[1]):  # or it would be the same bug twice
                yield bug
        if value := forms.returned(node):
            yield from self._wrong_result(node, value, owner)
        if node is owner and (first := self._first_statement(owner)):
            yield "body", first, f"{owner.text_of('name') or 'the function'} → does nothing", ""
        if forms.is_droppable(node) and self._can_be_wrapped(node):
            yield "statement", node, f"{_shown(node)} → removed", ""
        if condition := self._condition(node):
            negated = forms.negation.format(condition.text)
            yield "condition", condition, f"{_shown(condition)} → negated", negated
        if node.type in forms.operations and (swapped := self._with_another_operator(node)):
            yield "operator", node, _difference(node.text, swapped), swapped
        constant = self._another_constant(node)
        is_the_result = constant and node.parent and forms.returned(node.parent) is node
        if constant and not (is_the_result and forms.has_switch):
            yield "constant", node, f"{node.text} → {constant} in {self._around(node)}", constant

    def _wrong_result(
        self, node: Node, value: Node, owner: Node
    ) -> Iterator[tuple[Kind, Node, str, str]]:
        change = f"{_shown(value)} → a wrong value"
        if self._has_no_value(value):
            return
        if self.forms.templates.wrong_value:
            yield "result", value, change, ""
            return
        around = (it for it in (node, *node.ancestors()) if it.type in self.language.functions)
        result_type = next(around, owner).text_of("result", "return_type")
        for pattern, template in self.forms.wrong_values.items():
            if re.match(pattern, result_type):
                yield "result", value, change, template.format(value.text)

    def _around(self, node: Node) -> str:
        """Give the part of its line that is nearest to a node."""
        before = node.before_it_on_its_line.lstrip()
        if len(before) > _SHOWN // 2:
            before = "…".encode() + before[-_SHOWN // 2 :]
        after = self.content[node.start : node.end + _SHOWN // 2].partition(b"\n")[0]
        return one_line(decode(before + after))

    def _has_no_value(self, node: Node) -> bool:
        return node.type in self.forms.valueless or node.type in self.language.functions

    def _first_statement(self, function: Node) -> Node | None:
        """Give it only for a function of several statements that returns nothing."""
        body = function.get("body")
        is_constructor = function.text_of("name") in self.forms.constructors
        if body is None or not body.type.endswith("block") or is_constructor:
            return None
        statements = [it for it in body.statements if not it.is_bare_string]
        if len(statements) < 2 or not self._can_be_wrapped(statements[0]):
            return None
        has_a_result = function.get("result") or any(map(self.forms.returned, function.walk()))
        return None if has_a_result else statements[0]

    def _can_be_wrapped(self, statement: Node) -> bool:
        if not self.forms.statements_end_with_lines:
            return True
        is_followed = self.content[statement.end : statement.end + 20].lstrip(b" \t")[:1] == b";"
        return not statement.before_it_on_its_line.strip() and not is_followed

    def _condition(self, node: Node) -> Node | None:
        if node.type not in self.forms.conditions:
            return None
        condition = node.get("condition") or node.parts[self.forms.conditions[node.type]]
        if condition.type == "parenthesized_expression":
            condition = condition.parts[0]
        binds_names = self._has_no_value(condition)
        is_constant = not condition.children and condition.text in self.forms.booleans
        is_too_long = condition.end - condition.start > _LONGEST_CODE
        return None if binds_names or is_constant or is_too_long else condition

    def _with_another_operator(self, node: Node) -> str | None:
        operator = node.get("operator", "operators")
        if operator is None or operator.type not in self.operators:
            return None
        is_of_text = any(part.type in (*STRINGS, "template_string") for part in node.parts)
        if operator.type in "+*" and is_of_text:
            return None  # the result would be an error, or not a number
        is_negated_anyway = any(self._condition(it) is node for it in _parents(node))
        if operator.type in _EQUALITY and is_negated_anyway:
            return None
        if node.end - node.start > _LONGEST_CODE:
            return None
        before = decode(self.content[node.start : operator.start])
        after = decode(self.content[operator.end : node.end])
        other = self.operators[operator.type]
        return f"{before.rstrip(' ')} {other} {after.lstrip(' ')}"

    def _another_constant(self, node: Node) -> str | None:
        if node.type in self.forms.numbers and re.fullmatch(r"\d{1,9}(\.\d{1,9})?", node.text):
            whole, point, fraction = node.text.partition(".")
            return f"{int(whole) + 1}{point}{fraction}"
        is_a_literal = node.named and node.type in ("true", "false", "boolean_literal")
        is_a_loops_condition = any(it.type.startswith("while") for it in _parents(node))
        return self.forms.booleans[node.text] if is_a_literal and not is_a_loops_condition else None

    def _begins_a_statement(self, place: Node, kind: Kind) -> bool:
        """A bracket there could join the statement to the line before it, in JavaScript."""
        if kind in ("statement", "body") or not self.forms.has_switch:
            return False
        starts_here = (it for it in place.ancestors() if it.start == place.start)
        return any(above.type == "expression_statement" for above in starts_here)


def _parents(node: Node) -> list[Node]:
    """Give its parent and, if that is only a pair of brackets, the next."""
    if node.parent is None:
        return []
    if node.parent.type == "parenthesized_expression" and node.parent.parent:
        return [node.parent, node.parent.parent]
    return [node.parent]


def _end(node: Node) -> int:
    """A statement with no semicolon may hold the comment after it."""
    while node.children:
        node = node.children[-1]
    return node.end


def _difference(code: str, changed: str) -> str:
    """Show both, and of a long expression only the part where they differ."""
    code, changed = " ".join(code.split()), " ".join(changed.split())
    skipped = 0
    if len(code) > _SHOWN:
        differ = (
            index for index, letter in enumerate(code) if changed[index : index + 1] != letter
        )
        skipped = max(0, next(differ, 0) - _SHOWN // 2)
    cut = "…" if skipped else ""
    return " → ".join(one_line(cut + it[skipped:], _SHOWN) for it in (code, changed))


def _shown(node: Node) -> str:
    text = node.beginning(min(_end(node) - node.start, 4 * _SHOWN))
    return one_line(text.removesuffix(";"), _SHOWN)
