"""Finds the tests in a file of any language, by the forms in that language's table."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from improve.measure.titles import Title
from improve.source import SOURCE_LANGUAGES
from improve.source.code import ParsedFile
from improve.source.forms import Declaration
from improve.source.node import Node
from improve.text import decode

_CONDITIONAL = re.compile(r"if_|elif_|else_|except_|catch_|ternary_|conditional_")
_STATEMENT = re.compile(r"_statement|_declaration|macro_invocation")
_LITERAL = re.compile(r"['\d]")
_LONGEST_LINE = 200


@dataclass(frozen=True)
class Spot:
    """A piece of code, with text that stays the same when it is moved or formatted."""

    line: int
    text: str
    is_certain: bool = True  # of a skip: it has no condition


@dataclass(frozen=True, eq=False)
class Case:
    """One test."""

    path: str
    name: str  # with its groups, but not its file
    title: Title
    line: int
    rows: range | None  # its lines, from 0, unless it shares one with other code
    header: tuple[str, ...]  # the tokens of its decorators, table of cases and parameters
    body: str  # its tokens, which formatting leaves as they are
    spelling: bytes  # all of it as it is written, but for its title, docstring and comments
    assertions: list[Spot]  # its own
    asserts: bool  # itself, or through a function of its file
    skips: list[Spot]  # all that apply to it
    names: frozenset[str]  # that it uses
    calls: frozenset[str]
    literals: frozenset[str]
    block: int  # where the block begins that it is directly in


@dataclass(frozen=True)
class Suite:
    """What one file holds. Test code that has no tests may still have the rest."""

    cases: list[Case] = field(default_factory=list)
    functions: frozenset[str] = frozenset()
    helpers: frozenset[str] = frozenset()  # the functions that assert, or name one which does
    sure_helpers: frozenset[str] = frozenset()  # without those that do not call it
    overrides: list[Spot] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)


def read_suite(path: str, content: bytes, language: str) -> Suite:
    return _Reader(path, content, language).suite()


class _Reader:
    def __init__(self, path: str, content: bytes, language: str) -> None:
        self.path = path
        self.language = SOURCE_LANGUAGES[language]
        self.forms = forms = self.language.tests
        self.file = file = ParsedFile(content, language)
        hollow = set(file.find(forms.hollow_assertion))
        self.assertions = [offset for offset in file.find(forms.assertion) if offset not in hollow]
        self.skips = file.find(forms.skip)
        self.skips_of_file = [self._skip(offset) for offset in file.find(forms.skip_of_file)]
        self.functions = list(self._functions())
        self.helpers = self._helpers(self.file.tokens)

    def suite(self) -> Suite:
        holds_tests = self.forms.may_hold_tests(self.path, self.file.content)
        cases = list(self._cases()) if holds_tests else []
        overrides = [self._spot(offset) for offset in self.file.find(self.forms.override)]
        functions = frozenset(name for name, _ in self.functions)
        tokens = self.file.tokens(0, len(self.file.content))
        sure_helpers = self._helpers(self._calls)
        return Suite(cases, functions, self.helpers, sure_helpers, overrides, tokens)

    def _cases(self) -> Iterator[Case]:
        around: list[Declaration] = []
        for node in self.file.root.walk():
            declared = self.forms.declaration(node)
            if declared is None:
                continue
            around = [group for group in around if group.end > declared.start]
            if not declared.is_group:
                yield self._case(declared, node, around)
            around.append(declared)

    def _case(self, test: Declaration, node: Node, around: list[Declaration]) -> Case:
        file = self.file
        header = file.tokens(test.start, test.body.start)
        body = file.tokens(_after_docstring(test), test.end)
        names = frozenset(token for token in header + body if token.isidentifier())
        assertions = [
            self._claim(it) for it in _between(self.assertions, test.body.start, test.end)
        ]

        skips = _between(self.skips, test.start, test.end)
        if early_return := self._early_return(test):
            skips.append(early_return.start)
        for group in around:
            skips += _between(self.skips, group.start, group.body.start)
        return Case(
            path=self.path,
            name=" > ".join(declared.title for declared in [*around, test]),
            title=Title(test.title, around[-1].title if around else "", self.path),
            line=node.line,
            rows=self._rows(test),
            header=tuple(token for token in header if token.strip("'") != test.title),
            body=" ".join(body),
            spelling=self._spelling(test),
            assertions=assertions,
            asserts=test.asserts or bool(assertions) or bool(names & self.helpers - {test.title}),
            skips=[*self.skips_of_file, *map(self._skip, skips)],
            names=names,
            calls=frozenset(self._calls(test.body.start, test.end)),
            literals=frozenset(filter(_LITERAL.match, body)),
            block=self._block_of(test),
        )

    def _functions(self) -> Iterator[tuple[str, Node]]:
        """Yield the name and the body of each function that has a name."""
        for node in self.file.root.walk():
            name = _name_of_function(node) if node.type in self.language.functions else ""
            if name and (body := node.get("body")):
                yield name, body

    def _calls(self, start: int, end: int) -> list[str]:
        return list(map(decode, re.findall(rb"\b(\w+)\(", self.file.code[start:end])))

    def _helpers(self, names_used: Callable[[int, int], list[str]]) -> frozenset[str]:
        """Name the functions that assert, or that use one which does."""
        found: list[str] = []
        users: dict[str, list[str]] = {}
        for name, body in self.functions:
            if _between(self.assertions, body.start, body.end):
                found.append(name)
                continue
            for token in set(names_used(body.start, body.end)):
                users.setdefault(token, []).append(name)
        for name in found:
            found += users.pop(name, [])
        return frozenset(found)

    def _spelling(self, test: Declaration) -> bytes:
        text = self.file.without_comments
        header = text[test.start : test.body.start].replace(test.title.encode(), b"", 1)
        lines = (header + text[_after_docstring(test) : test.end].lstrip()).splitlines()
        return b"\n".join(line.rstrip() for line in lines if line.strip())

    def _early_return(self, test: Declaration) -> Node | None:
        """Find a `return` that always comes before an assertion, and so skips it."""
        statements = test.body.statements
        returns = (it for it in statements if it.beginning(7).rstrip("; \n") == "return")
        first = next(returns, None)
        return first if first and _between(self.assertions, first.end, test.end) else None

    def _claim(self, offset: int) -> Spot:
        """Give the statement that asserts. What `t.Error()` claims is in the `if` around it."""
        leaf = self.file.leaf_at(offset)
        statement = next((it for it in leaf.ancestors() if _STATEMENT.search(it.type)), leaf)
        tokens = self.file.tokens(statement.start, statement.end)
        for above in list(statement.ancestors())[:3]:
            if above.type == "if_statement" and (condition := above.get("condition")):
                tokens += self.file.tokens(condition.start, condition.end)
        return Spot(leaf.line, " ".join(tokens))

    def _skip(self, offset: int) -> Spot:
        around = self.file.leaf_at(offset).ancestors()
        is_under_a_condition = any(_CONDITIONAL.match(node.type) for node in around)
        spot = self._spot(offset)
        takes_one = re.search(self.forms.conditional_skip, spot.text)
        return replace(spot, is_certain=not is_under_a_condition and not takes_one)

    def _spot(self, offset: int) -> Spot:
        """Give the line at an offset, as it is written."""
        content = self.file.content
        start = max(content.rfind(b"\n", 0, offset) + 1, offset - _LONGEST_LINE)
        line = content[start : offset + _LONGEST_LINE].split(b"\n")[0]
        return Spot(self.file.leaf_at(offset).line, " ".join(decode(line).split()))

    def _rows(self, test: Declaration) -> range | None:
        code = self.file.code
        first = self.file.leaf_at(test.start)
        shares_a_line = code[test.end : test.end + _LONGEST_LINE].split(b"\n")[0].strip()
        if shares_a_line or first.before_it_on_its_line.strip():
            return None
        return range(first.line - 1, first.line + code.count(b"\n", test.start, test.end))

    def _block_of(self, test: Declaration) -> int:
        around = self.file.leaf_at(test.start).ancestors()
        is_larger = (it for it in around if it.start < test.start or it.end > test.end)
        return next((node.start for node in is_larger), 0)


def _between(offsets: list[int], start: int, end: int) -> list[int]:
    return offsets[bisect_left(offsets, start) : bisect_left(offsets, end)]


def _after_docstring(test: Declaration) -> int:
    first = test.body.children[0] if test.body.children else test.body
    return first.end if first.is_bare_string and not test.asserts else test.body.start


def _name_of_function(function: Node) -> str:
    """Give its own name, or that of the variable or the key which holds it."""
    holder = function.parent or function
    if holder.type == "expression_list" and holder.parent:  # Go's `check := func() {}`
        holder = holder.parent
    is_held = function.field in ("value", "right") or holder is not function.parent
    held_by = holder.text_of("name", "key", "left", "pattern") if is_held else ""
    return function.text_of("name") or held_by.rpartition(".")[2]
