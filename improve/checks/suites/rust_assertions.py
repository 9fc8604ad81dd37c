"""What can fail a Rust test."""

import re
from functools import cached_property
from pathlib import PurePosixPath

from improve.checks.parsing import Node, parse
from improve.checks.suites.constants import tokens
from improve.checks.suites.flow import Helper, Reader, ReadFile, Step, arguments
from improve.project.tests import is_test_file

# The grammar leaves a macro's arguments as loose tokens, so these are shown to it as calls.
_STANDARD = re.compile(rb"\b((?:debug_|prop_)?assert(?:_eq|_ne)?)!(?=\s*\()")

_UNWRAPS = ("unwrap", "expect", "unwrap_err", "expect_err")
_ASSERTS = re.compile(
    r"_?(?:debug_|prop_)?assert.*|panic|unreachable|bail|ensure|resume_unwind|quickcheck|compile_fail"
)
_QUIET = re.compile(
    r"e?print(?:ln)?|format\w*|write(?:ln)?|vec|dbg|matches|cfg|concat|stringify|include\w*|env|json|pin"
    r"|trace|debug|info|warn|error|todo|unimplemented"
)


class Source(Reader):
    def __init__(self, path: str, source: bytes, read_file: ReadFile) -> None:
        super().__init__(parse(source, "rust", _STANDARD.sub(rb"\1_", source))[0])
        self.path, self._read_file = PurePosixPath(path), read_file
        self.index()
        self._modules: list[Source] | None = None

    def defines(self, node: Node) -> str | None:
        if node.type in ("function_item", "macro_definition"):
            return node.text_of("name")
        value = node.get("value") if node.type == "let_declaration" else None
        return node.text_of("pattern") if value and value.type == "closure_expression" else None

    def helpers(self, node: Node) -> list[Helper]:
        if node.children or not node.type.endswith("identifier") or node.parent is None:
            return []
        if node.field in ("name", "pattern") and node.parent.type != "scoped_identifier":
            return []
        # In a source file, only the test module's functions are helpers: the rest is under test.
        found = [
            (file, it)
            for file in (self, *self._support())
            for it in file.functions.get(node.text, [])
        ]
        return [(file, it) for file, it in found if file.is_for_tests(it)]

    def is_for_tests(self, node: Node) -> bool:
        if is_test_file(str(self.path)):
            return True
        return any(
            "test" in tokens(it)
            for above in (node, *node.ancestors())
            for it in self.attributes(above)
        )

    def _support(self) -> list["Source"]:
        """The modules that a test file declares, such as `mod common;`."""
        if self._modules is None:
            self._modules = []
            for item in self.root.parts if is_test_file(str(self.path)) else ():
                if item.type == "mod_item" and not item.get("body"):
                    base = self.path.parent / item.text_of("name")
                    sources = (
                        (path, self._read_file(path)) for path in (f"{base}.rs", f"{base}/mod.rs")
                    )
                    self._modules += [
                        Source(path, source, self._read_file) for path, source in sources if source
                    ]
        return self._modules

    def swallows(self, parent: Node, child: Node) -> bool:
        """What is then done with the result counts by itself."""
        if parent.type != "call_expression" or child.field != "arguments":
            return False
        callee = parent.get("function")
        name = (
            callee.text_of("name") or callee.text
            if callee and callee.type.endswith("identifier")
            else ""
        )
        if name == "spawn":
            return not self._joins
        return name == "catch_unwind"

    def ignores(self, catcher: Node) -> bool:
        while (
            catcher.field == "value"
            and catcher.parent
            and catcher.parent.text_of("field") in ("ok", "is_ok", "is_err")
        ):
            catcher = catcher.parent.parent or catcher.parent
        above = catcher.parent or catcher
        is_dropped = above.type == "expression_statement" or above.text_of("pattern").startswith(
            "_"
        )
        return is_dropped and "catch_unwind" in catcher.text

    def exercises(self, call: Node) -> bool:
        name = call.text_of("function", "macro")
        return not re.search(
            r"!$|\b(?:catch_unwind|AssertUnwindSafe|Ok|Some|e?println)$", name[-30:]
        )

    @cached_property
    def _joins(self) -> bool:
        """Whether a panic in another thread or task may come back to the test."""
        return bool(re.search(r"\bscope\(|\.await|\.join\(\)(?!\s*(?:;|\.ok\(\)))", self.root.text))

    def asserts(self, step: Step) -> bool:
        node, parent = step.node, step.node.parent
        if step.caught or parent is None:
            return False
        if node.type == "try_expression":
            inside = next(
                (
                    it
                    for it in node.ancestors()
                    if it.type in ("closure_expression", "function_item")
                ),
                node,
            )
            return inside.type == "function_item" and not self._is_sure(node.parts[0])
        if node.children or not node.type.endswith("identifier"):
            return False
        name, call = node.text, self.claim(node)
        if name.endswith("!") and call.type == "call_expression":
            operands = arguments(call)[: 2 if name.endswith(("_eq!", "_ne!")) else 1]
            return not self.constants.must_hold(operands, not name.endswith("_ne!"))
        if name in _UNWRAPS:
            return not self._is_sure(
                parent.get("value") if parent.type == "field_expression" else None
            )
        if known := self.helpers(node):
            return any(_only_checks_types(function) for _, function in known)
        is_called = call.type in ("call_expression", "macro_invocation") or parent.type.startswith(
            "token_"
        )
        return is_called and self._seems_to_assert(name, call)

    def _seems_to_assert(self, name: str, call: Node) -> bool:
        """For a function or a macro that we cannot read."""
        if _ASSERTS.fullmatch(name):
            return True
        if (
            name in self.functions
            or not call.parent
            or call.parent.type not in ("expression_statement", "block")
        ):
            return False
        if call.type == "macro_invocation":
            return not _QUIET.fullmatch(name)
        # A unit test may use the helpers of any other module. `is_send::<T>()` is a test for
        # the compiler.
        is_unit_test = "src" in self.path.parts
        return bool(re.match(r"is_.*::<.*>\(\)$", call.text.rpartition("crate::")[2])) or (
            is_unit_test and bool(re.search(r"(?:^|_)(?:tests?|check|verify)(?:_|$)", name))
        )

    def _is_sure(self, value: Node | None) -> bool:
        value = value and (self.constants.bound(value) or value)
        return bool(
            value
            and value.type == "call_expression"
            and re.fullmatch(r"(?:Some|Ok)(?:::<.*>)?", value.text_of("function"))
        )

    def attributes(self, item: Node) -> list[Node]:
        return self._attached.get(item, [])

    def index(self) -> None:
        super().index()
        self._attached: dict[Node, list[Node]] = {}
        for parent in self.root.walk():
            waiting: list[Node] = []
            for node in parent.children:
                if node.type == "attribute_item":
                    waiting.append(node)
                elif node.type == "inner_attribute_item":
                    self._attached.setdefault(parent.parent or parent, []).append(node)
                elif waiting:
                    self._attached[node], waiting = waiting, []


def _only_checks_types(function: Node) -> bool:
    """As `fn is_send<T: Send>() {}` does: the compiler is what fails."""
    body = function.get("body")
    return bool(
        body and not body.parts and re.search(r"<.*:|where|impl |assert\w*<", function.text)
    )
