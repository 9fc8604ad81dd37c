"""What a name in a Python file refers to, as far as that can be told without running it."""

import ast
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from improve.checks.suites import python_paths as paths
from improve.checks.suites.model import Spot
from improve.project import tests

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = Function | ast.ClassDef | ast.Lambda | ast.Module
UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
MOST_HOPS = 8  # aliases and imports can form a circle


def parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if sys.version_info < (3, 11):
            # Here `ast.parse` overflows the C stack on a very deep tree, where the compiler
            # raises an error.
            # A bad `__future__` import would stop the compiler before it looked at the depth.
            with suppress(SyntaxError):
                compile(source.replace(b"__future__", b"__past__"), "", "exec", dont_inherit=True)
        return ast.parse(source)


def spot(node: ast.AST, sure: bool = True) -> Spot:
    return Spot(getattr(node, "lineno", 1), ast.unparse(node), sure)


def callee(node: ast.expr) -> ast.expr:
    return node.func if isinstance(node, ast.Call) else node


def root(node: ast.AST) -> ast.AST:
    """`a` in `a.b(c)[d]`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Await):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def within(scope: ast.AST) -> Iterator[ast.AST]:
    """Every node in source order, without the insides of nested functions and classes."""
    stack = list(ast.iter_child_nodes(scope))[::-1]
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, Scope):
            stack += list(ast.iter_child_nodes(node))[::-1]


@dataclass(frozen=True)
class Definition:
    module: "Module"
    node: Function | ast.ClassDef


class Module:
    def __init__(
        self,
        path: str,
        source: bytes,
        read_file: Callable[[str], bytes | None],
        loaded: "dict[str, Module | None]",
    ) -> None:
        self.path, self.read_file, self._loaded = path, read_file, loaded
        self.tree = parse(source)
        self.nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.rebound = {
            name for n in self.nodes if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names
        }
        self._scopes: dict[ast.AST, dict[str, list[ast.AST]]] = {}
        self._bindings: dict[ast.AST, list[ast.AST]] = {}
        loaded[path] = self

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            yield (node := self.parent[node])

    def names(self, scope: ast.AST) -> dict[str, list[ast.AST]]:
        """The nodes that bind each name in a scope."""
        if scope not in self._scopes:
            found = self._scopes[scope] = {}
            for node in within(scope):
                if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                    found.setdefault(node.id, []).append(node)
                elif isinstance(node, ast.alias):
                    found.setdefault(node.asname or node.name.partition(".")[0], []).append(node)
                elif isinstance(node, ast.arg):
                    found.setdefault(node.arg, []).append(node)
                elif isinstance(node, Function | ast.ClassDef | ast.ExceptHandler) and node.name:
                    found.setdefault(node.name, []).append(node)
        return self._scopes[scope]

    def bindings(self, node: ast.AST) -> list[ast.AST]:
        if isinstance(node, ast.Name) and node not in self._bindings:
            scopes = (scope for scope in self.above(node) if isinstance(scope, Scope))
            visible = (
                self.names(s)
                for depth, s in enumerate(scopes)
                if not depth or not isinstance(s, ast.ClassDef)
            )
            self._bindings[node] = next(
                (names[node.id] for names in visible if node.id in names), []
            )
        return self._bindings.get(node, [])

    def assigned(self, target: ast.AST) -> ast.expr | None:
        parent = self.parent.get(target)
        return parent.value if isinstance(parent, ast.Assign | ast.AnnAssign) else None

    def value(self, node: ast.expr) -> ast.expr:
        """What a name that is assigned only once stands for. Anything else stands for itself."""
        for _ in range(MOST_HOPS):
            bound = (
                self.bindings(node)
                if isinstance(node, ast.Name) and node.id not in self.rebound
                else []
            )
            if len(bound) != 1 or (value := self.assigned(bound[0])) is None:
                break
            node = value
        return node

    def imported(self, alias: ast.alias) -> str:
        statement = self.parent[alias]
        if isinstance(statement, ast.ImportFrom):
            return "." * statement.level + ".".join(filter(None, (statement.module, alias.name)))
        return alias.name if alias.asname else alias.name.partition(".")[0]

    def dotted(self, node: ast.expr) -> str:
        """Such as `pytest.mark.skip`, however it was imported.

        It starts with `?` unless imported or built in.
        """
        tail, hops = "", 0
        while True:
            if isinstance(node, ast.Attribute):
                tail, node = f".{node.attr}{tail}", node.value
            elif hops < MOST_HOPS and isinstance(value := self.value(node), ast.Attribute):
                node, hops = value, hops + 1
            else:
                break
        node = value if isinstance(value := self.value(node), ast.Name) else node
        if not isinstance(node, ast.Name):
            return "?" + tail
        bound = self.bindings(node)
        alias = next((binding for binding in bound if isinstance(binding, ast.alias)), None)
        return (self.imported(alias) if alias else f"?.{node.id}" if bound else node.id) + tail

    def locate(self, name: str) -> str | None:
        return next(
            (
                path
                for path in paths.candidates(self.path, name)
                if self.read_file(path) is not None
            ),
            None,
        )

    def load(self, path: str | None) -> "Module | None":
        if path and path not in self._loaded:
            self._loaded[path] = None
            if (source := self.read_file(path)) is not None:
                with suppress(*UNREADABLE):
                    Module(path, source, self.read_file, self._loaded)
        return self._loaded[path] if path else None

    def conftests(self) -> list["Module"]:
        found = (
            self.load(str(folder / "conftest.py")) for folder in PurePosixPath(self.path).parents
        )
        return [module for module in found if module]

    def definition(self, node: ast.expr) -> Definition | None:
        """The function or class, if it is in this file or in the project's other test code."""
        node = self.value(node)
        bound = self.bindings(node)
        if bound and isinstance(bound[-1], Function | ast.ClassDef):
            return Definition(self, bound[-1])
        return (
            self.exported(node.id)
            if isinstance(node, ast.Name) and not bound
            else self._find(self.dotted(node))
        )

    def exported(self, name: str, hops: int = 0) -> Definition | None:
        names = self.names(self.tree)
        for binding in reversed(names.get(name) or names.get("*", [])):
            if isinstance(binding, Function | ast.ClassDef):
                return Definition(self, binding)
            if isinstance(binding, ast.alias) and (
                found := self._find(self.imported(binding).replace("*", name), hops)
            ):
                return found
        return None

    def _find(self, dotted: str, hops: int = 0) -> Definition | None:
        home, dot, name = dotted.rpartition(".")
        if (
            not dot
            or home.startswith("?")
            or home in sys.stdlib_module_names
            or hops > MOST_HOPS // 2
        ):
            return None
        path = self.locate(home if home.strip(".") else home + ".")
        # Some projects keep their helpers in the package, in a module such as `testutils`.
        module = (
            self.load(path)
            if path and (tests.is_test_code(path) or "test" in PurePosixPath(path).name)
            else None
        )
        return module.exported(name, hops + 1) if module else None


def lineage(start: Definition) -> list[Definition]:
    """A class, then those of its bases that can be found."""
    found = [start]
    for known in found:
        for base in known.node.bases if isinstance(known.node, ast.ClassDef) else []:
            parent = known.module.definition(
                base.value if isinstance(base, ast.Subscript) else base
            )
            if parent and parent not in found:
                found.append(parent)
    return found


def method(classes: list[Definition], name: str) -> Definition | None:
    for owner in classes:
        for binding in reversed(owner.module.names(owner.node).get(name, [])):
            if isinstance(binding, Function):
                return Definition(owner.module, binding)
    return None
