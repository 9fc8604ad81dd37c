"""The tests in a Rust file."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from improve.checks.parsing import Node
from improve.checks.suites.constants import tokens
from improve.checks.suites.flow import ReadFile, arguments, spot
from improve.checks.suites.model import Case, Spot, Suite
from improve.checks.suites.rust_assertions import Source
from improve.project.tests import is_test_file

_TEST = re.compile(
    r"(?:\w+::)*(?:test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)(?:\(.*)?", re.S
)
_NOT_RUN = re.compile(r"^(?:examples|benches)/|(?:^|/)tests/(?:ui|fixtures|compile[-_]fail)/")
_NEVER = re.compile(
    r"(?i)false|never|no|off|disabled?|ignored?|skip|todo|broken"
)  # a build script may set any other


def read(path: str, source: bytes, read_file: ReadFile) -> Suite:
    if not is_test_file(path) and b"test" not in source:
        return Suite(is_test_code=False)
    return _File(path, source, read_file).suite()


def _bare(attribute: Node) -> str:
    return "".join(tokens(attribute)).lstrip("#![").removesuffix("]")


def _is_off(condition: list[str]) -> bool | None:
    """Whether a cfg condition is false in every test run; None when it depends."""
    stack: list[tuple[str, list[bool | None]]] = [("all", [])]
    for token, after in zip(condition, [*condition[1:], ""], strict=False):
        if after == "(" and token.isidentifier():
            stack.append((token, []))
        elif token == ")" and len(stack) > 1:
            name, values = stack.pop()
            decisive = name == "any"
            value = decisive if decisive in values else None if None in values else not decisive
            stack[-1][1].append(not value if name == "not" and value is not None else value)
        elif token.isidentifier():
            stack[-1][1].append(
                True if token in ("test", "true") else False if _NEVER.fullmatch(token) else None
            )
    return None if None in stack[0][1] else not all(stack[0][1])


class _File(Source):
    def suite(self) -> Suite:
        suite = Suite(is_test_file(str(self.path)))
        certain: dict[Node, None] = {}
        for item, prefix in self._items() if not _NOT_RUN.search(str(self.path)) else ():
            if cases := list(self._cases(item, prefix)):
                marks = {
                    it: _skips(it)
                    for above in (item, *item.ancestors())
                    for it in self.attributes(above)
                }
                skips = [spot(mark) for mark, applies in marks.items() if applies is not False]
                suite.cases.extend(replace(case, skips=case.skips + skips) for case in cases)
                is_versioned = any("rustversion" in mark.text for mark in marks)
                certain |= {
                    mark: None for mark, applies in marks.items() if applies and not is_versioned
                }
        suite.skips.extend(map(spot, certain))
        if suite.is_test_code and not suite.cases:
            suite.helpers.extend(self.shared())
        for node in self.root.walk():
            if node.type in ("call_expression", "macro_invocation") and (
                callee := node.get("function", "macro")
            ):
                name = callee.text_of("name", "field") or callee.text[:50]
                if (
                    name in ("exit", "_exit")
                    and callee.type != "field_expression"
                    and self.is_for_tests(node)
                ):
                    if not any(map(self.constants.truth, arguments(node))):
                        suite.exits.append(spot(node))
                elif self.forges(name, node.children[-1], r"^e?print|^write") and self.is_for_tests(
                    node
                ):
                    suite.forgeries.append(spot(node))
        return suite

    def _items(self) -> Iterator[tuple[Node, str]]:
        """Those of the file and its inline modules: a test inside a function is not collected."""
        stack = [(item, "") for item in reversed(self.root.parts)]
        while stack:
            item, prefix = stack.pop()
            yield item, prefix
            if item.type == "mod_item" and (body := item.get("body")):
                stack.extend(
                    (inner, f"{prefix}{item.text_of('name')}::") for inner in reversed(body.parts)
                )

    def _cases(self, item: Node, prefix: str) -> Iterator[Case]:
        name, body = item.text_of("name"), item.get("body")
        marks = [_bare(attribute) for attribute in self.attributes(item)]
        if item.type == "function_item" and body and any(map(_TEST.fullmatch, marks)):
            found = [
                Spot(item.line, mark)
                for mark in marks
                if mark.startswith("should_panic") and not _panics(body)
            ]
            if (
                item.get("return_type")
                and body.parts
                and not re.match(r"Ok\b", (last := body.parts[-1]).text)
            ):
                found += (
                    []
                    if last.type == "expression_statement" and last.text.endswith(";")
                    else [spot(last)]
                )
            # To expect a panic of a test that had none is to mark it as failing.
            expected = [place for place in found if place.text.startswith("should_panic")]
            case = self.case(prefix + name, item.line, [body], expected, found)
            is_for_compiler = any(re.search("_item|_declaration", node.type) for node in body.parts)
            yield (
                replace(case, can_fail=True, only_runs=True)
                if is_for_compiler and not case.can_fail
                else case
            )
        elif item.type == "mod_item" and not body and re.fullmatch(r"(?:\w+_)?tests?", name):
            yield Case(
                f"mod {prefix}{name}", item.line, "mod", True
            )  # without this line, its file is not compiled
        elif item.type in ("macro_invocation", "expression_statement"):
            yield from self._in_macro(
                item if item.get("macro") or not item.parts else item.parts[0], prefix
            )

    def _in_macro(self, call: Node, prefix: str) -> Iterator[Case]:
        """Tests that a macro writes, or that are written inside one such as proptest!."""
        name, given = call.text_of("macro"), call.children[-1].children if call.children else []
        if any(
            re.search(r"#\[(?:\w+::)*test\b", rules.text) for rules in self.functions.get(name, [])
        ):
            first = next((token.text for token in given if token.named), "")
            yield self.case(f"{prefix}{name}!({first[:80]})", call.line, [call])
            return
        marks: list[Spot] = []
        title = call
        for before, token in itertools.pairwise(given):
            marks += [Spot(token.line, _bare(token))] if before.text == "#" else []
            title = token if before.text == "fn" else title
            if token.type == "token_tree" and token.text.startswith("{"):
                if any(_TEST.fullmatch(mark.text) for mark in marks):
                    skips, panics = (
                        [it for it in marks if it.text.startswith(kind)]
                        for kind in ("ignore", "should_")
                    )
                    case = self.case(prefix + title.text, title.line, [token], skips, panics)
                    runs = (
                        not case.can_fail and "(" in token.text
                    )  # among loose tokens, calls are not marked
                    yield replace(case, can_fail=True, only_runs=True) if runs else case
                marks = []


def _skips(attribute: Node) -> bool | None:
    """None when it depends."""
    words = tokens(attribute)
    words = words[words.index("[") + 1 : -1] if "[" in words else []
    if words[:1] == ["cfg"]:
        return _is_off(words[2:-1])
    if words[:1] == ["cfg_attr"] and "ignore" in words:
        is_off = _is_off(words[2 : words.index("ignore")])
        return None if is_off is None else not is_off
    return words[:1] == ["ignore"]


def _panics(body: Node) -> bool:
    """A test that ends in its own panic meets should_panic whatever the code does."""
    return bool(
        body.parts
        and re.match(
            r"(?:panic|unreachable|todo|unimplemented)!|assert!\(false", body.parts[-1].text
        )
    )
