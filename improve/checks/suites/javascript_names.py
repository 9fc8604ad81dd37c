"""What the names in a JavaScript or TypeScript test file stand for."""

import posixpath
import re
from typing import NamedTuple

from improve.checks.diff import MAX_FILE, language_of
from improve.checks.parsing import Node, parse
from improve.checks.suites.constants import unwrapped
from improve.checks.suites.flow import Helper, Reader, ReadFile, arguments
from improve.project.tests import is_test_code

FUNCTIONS = ("arrow_function", "function_expression", "function", "generator_function")
_LINKS = ("call_expression", "member_expression", "subscript_expression")
_ENDINGS = ("", ".js", ".ts", ".mjs", ".cjs", ".tsx", ".jsx", "/index.js", "/index.ts")


class Chain(NamedTuple):
    """The names of a chain of calls.

    `expect(a).not.toBe(b)` has expect, not and toBe; the first and the last are called.
    """

    names: list[str]
    calls: dict[int, list[Node]]  # the arguments that follow the name at an index


def chain(node: Node) -> Chain:
    names: list[str] = []
    calls: dict[int, list[Node]] = {}
    while (node := unwrapped(node)).type in _LINKS and (inner := node.get("function", "object")):
        if node.type == "call_expression":
            calls[len(names)] = arguments(node)
        else:
            names.append(node.text_of("property", "index").strip("'\"`"))
        node = inner
    names.append("" if node.children else node.text)
    return Chain(names[::-1], {len(names) - 1 - at: given for at, given in calls.items()})


def ends_chain(node: Node) -> bool:
    return node.type in _LINKS and node.field not in ("function", "object")


def context_of(node: Node) -> Node | None:
    """The first parameter of a test's function."""
    call = node.parent.parent if node.type in FUNCTIONS and node.parent else None
    names = chain(call).names if call and call.type == "call_expression" else []
    if "each" in names or not {"test", "it", "specify"} & set(names):
        return None
    first = node.get("parameter") or next(iter((node.get("parameters") or node).parts), None)
    return first and (first.get("pattern") or first)


class Module(Reader):
    def __init__(
        self,
        path: str,
        source: bytes,
        language: str,
        read_file: ReadFile,
        opened: dict[str, "Module | None"],
    ):
        super().__init__(parse(source, language)[0])
        self.path, self._read_file, self._opened = path, read_file, opened
        self.imports: dict[
            str, tuple[str, str]
        ] = {}  # each local name's module, and its name there
        self.handles = {"t"}  # names for tape's and node:test's context, or Mocha's `done`
        self.methods: dict[
            str, str
        ] = {}  # those taken out of a context, as in `({ equal }) => ...`
        self.index()
        for node in self.root.walk():
            self._note_import(node)
            if context := context_of(node):
                self.handles.add(context.text)
                for part in context.parts if context.type == "object_pattern" else ():
                    self.methods[part.text_of("value") or part.text] = (
                        part.text_of("key") or part.text
                    )

    def is_local(self, name: str) -> bool:
        """Whether the file has a function of its own by this name."""
        is_plain = any(
            it.type not in ("pair", "method_definition") for it in self.functions.get(name, [])
        )
        return is_plain and name not in self.imports and name not in self.handles

    def _note_import(self, node: Node) -> None:
        if node.type == "import_statement":
            module, names = node.text_of("source")[1:-1], node.parts[0]
        elif node.type == "variable_declarator" and (
            match := re.match(r"(?:require|await import)\(\s*['\"]([^'\"]*)", node.text_of("value"))
        ):
            module, names = match[1], node.parts[0]
        else:
            return
        for name in (
            leaf
            for leaf in names.walk()
            if leaf.type in ("identifier", "shorthand_property_identifier_pattern")
        ):
            original = (
                name.parent.text_of("name", "key")
                if name.parent and name.field in ("alias", "value")
                else ""
            )
            self.imports[name.text] = module.removeprefix("node:"), original or name.text

    def defines(self, node: Node) -> str | None:
        if node.type in (
            "function_declaration",
            "generator_function_declaration",
            "method_definition",
        ):
            return node.text_of("name")
        if node.type in ("variable_declarator", "pair", "assignment_expression"):
            value = node.get("value", "right")
            if (
                value
                and unwrapped(value).type in FUNCTIONS
                and node.parts[0].type != "member_expression"
            ):
                return node.parts[0].text
        return None

    def imported(self, module: str) -> "Module | None":
        """Only test code: a `throw` in the code under test is no assertion."""
        base = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), module))
        if not module.startswith(".") or not is_test_code(base + ".js"):
            return None
        if base not in self._opened:
            self._opened[base] = None
            for path in (*(base + ending for ending in _ENDINGS), re.sub(r"js$", "ts", base)):
                language = language_of(path)
                if language and (source := self._read_file(path)) and len(source) <= MAX_FILE:
                    self._opened[base] = type(self)(
                        path, source, language, self._read_file, self._opened
                    )
                    break
        return self._opened[base]

    def helpers(self, node: Node) -> list[Helper]:
        if node.type == "identifier" and node.text in self.imports:
            module, name = self.imports[node.text]
            if node.field == "object" and node.parent:
                name = node.parent.text_of("property")
            if other := self.imported(module):
                return [(other, function) for function in other.functions.get(name, [other.root])]
        found = super().helpers(node)
        if (
            node.type == "property_identifier"
        ):  # `x.check()` is no call of a plain function named check
            return [(self, it) for _, it in found if it.type in ("method_definition", "pair")]
        return found
