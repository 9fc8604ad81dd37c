"""What can fail a Go test."""

import re
from functools import lru_cache

from improve.checks.parsing import Node, parse
from improve.checks.suites.constants import unwrapped
from improve.checks.suites.flow import Helper, Reader, Step, arguments

_FAILS = ("Error", "Errorf", "Fatal", "Fatalf", "Fatalln", "Fail", "FailNow", "Panic", "Panicf")
_QUIET = re.compile(
    r"Logf?|Helper|Parallel|Run|Cleanup|Name|TempDir|Setenv|Chdir|Context|Add|Fuzz|T|Skip\w*|Failed"
)
_LIBRARIES = re.compile(r"assert|require|gomega|quicktest|matryer/is|shoenig/test")
_ASSERTERS = re.compile(r"(?:assert|require|is|qt|gomega)\.New\w*\(")
_HANDLE = re.compile(r"\*?(?:\w+\.)?(?:T|TB|B|F|C|TestingT)")


def callee_of(node: Node) -> tuple[str, str]:
    """The receiver or package, and the name. Both are empty for what is not a call."""
    callee = node.get("function") if node.type == "call_expression" else None
    if callee and callee.type == "selector_expression":
        return callee.text_of("operand"), callee.text_of("field")
    return "", callee.text if callee and callee.type == "identifier" else ""


def is_named(name: str, kind: str) -> bool:
    return name.startswith(kind) and not name[len(kind) :][:1].islower()


@lru_cache(maxsize=1)  # asked once for each of the statements
def _recoveries(statements: Node) -> list[Node]:
    return [
        it for it in statements.parts if it.type == "defer_statement" and "recover()" in it.text
    ]


class Source(Reader):
    def __init__(self, source: bytes) -> None:
        root, self.comments = parse(source, "go")
        super().__init__(root)
        self.index()
        self.packages: dict[str, str] = {}
        self.handles: set[str] = set()  # names for a *testing.T
        self.asserters: set[str] = set()  # names for a library's object that holds one
        for node in root.walk():
            if node.type == "import_spec":
                path = node.text_of("path")[1:-1]
                self.packages[
                    node.text_of("name") or re.sub(r"/v\d+$", "", path).rpartition("/")[2]
                ] = path
            elif node.type == "parameter_declaration" and _HANDLE.fullmatch(node.text_of("type")):
                self.handles.update(part.text for part in node.parts if part.field == "name")
            elif node.type == "short_var_declaration" and _ASSERTERS.match(node.text_of("right")):
                self.asserters.add(node.text_of("left"))
            elif node.type == "method_declaration" and is_named(node.text_of("name"), "Test"):
                self.asserters.update(re.findall(r"^\((\w+) ", node.text_of("receiver")))

    def defines(self, node: Node) -> str | None:
        if node.type in ("function_declaration", "method_declaration"):
            return node.text_of("name")
        if node.type in ("short_var_declaration", "var_spec") and (
            value := node.get("right", "value")
        ):
            return node.text_of("left", "name") if unwrapped(value).type == "func_literal" else None
        return None

    def helpers(self, node: Node) -> list[Helper]:
        is_foreign = (
            node.field == "field"
            and node.parent
            and node.parent.text_of("operand") in self.packages
        )
        found = [] if is_foreign else super().helpers(node)
        return [
            (self, it)
            for _, it in found
            if (it.type == "method_declaration") == (node.field == "field")
        ]

    def swallows(self, parent: Node, child: Node) -> bool:
        """Only a panic can be swallowed: t.Error has its effect whatever follows."""
        if parent.type not in ("statement_list", "block"):  # older grammars have no statement_list
            return False
        recoveries = _recoveries(parent)
        return bool(recoveries) and recoveries[0].end <= child.start

    def ignores(self, catcher: Node) -> bool:
        keeps = any(re.search(r"[^\W_] = ", recovery.text) for recovery in _recoveries(catcher))
        return not keeps and not self.can_fail(catcher)

    def exercises(self, call: Node) -> bool:
        owner, name = callee_of(call)
        is_inert = owner in (*self.handles, "fmt", "assert", "require") or name in (
            "recover",
            "len",
            "panic",
            "make",
        )
        return bool(name) and not is_inert

    def asserts(self, step: Step) -> bool:
        node = step.node
        if node.type == "literal_element":  # a struct that holds t
            return (
                not node.children[0].children and node.text in self.handles and node.field != "key"
            )
        owner, name = callee_of(node)
        if not name:
            return False
        given = arguments(node)
        if name in _FAILS and (owner not in self.packages or owner == "log") and owner:
            return bool(given) or name != "Error" or owner in self.handles
        if (owner, name) == ("", "panic"):
            return not step.caught and step.conditional
        if (owner, name) == ("os", "Exit"):
            return any(map(self.constants.truth, given))
        operands = [
            operand for operand in given if operand.children or operand.text not in self.handles
        ]
        is_library = owner.partition(".")[0] in self.asserters or _LIBRARIES.search(
            self.packages.get(owner, "")
        )
        if name in self.functions and owner not in self.packages:
            return False  # judged by its body
        if is_library or (owner in self.handles and name in ("Assert", "Check")):
            is_set_up = (
                _QUIET.fullmatch(name)
                or name.startswith("New")
                or not (operands or name.startswith("Fail"))
            )
            return not is_set_up and not self._is_empty(name.removesuffix("f"), operands)
        if name in ("To", "ToNot", "NotTo", "Should", "ShouldNot"):
            return True
        if len(operands) < len(
            given
        ):  # a function that we cannot read, and that gets t, may well use it
            return owner not in ("fmt", "log", "reflect") and not _QUIET.fullmatch(name)
        return not step.caught and not owner and bool(re.match(r"must|assert", name))

    def _is_empty(self, name: str, operands: list[Node]) -> bool:
        if name.startswith("Fail"):
            return False
        if re.fullmatch(r"(?:Not)?(?:Deep)?(?:Equal|Same|Exactly)\w*", name):
            return self.constants.must_hold(operands[:2], not name.startswith("Not"))
        if name in ("True", "False", "Nil", "NoError", "Assert", "Check"):
            return self.constants.must_hold(operands[:1], name in ("True", "Assert", "Check"))
        return all(map(self.constants.is_fixed, operands))

    def claim(self, node: Node) -> Node:
        """What t.Error claims is in the condition above it."""
        if callee_of(node)[1] in _FAILS:
            block = next((above for above in node.ancestors() if above.type == "block"), node)
            if block.parent and block.parent.type == "if_statement":
                return block.parent.get("condition") or node
        return super().claim(node)
