"""The tests that pytest or unittest would collect from a file."""

import ast
import re
from collections.abc import Container, Iterator
from dataclasses import replace

from improve.checks.suites import python_skips as skips
from improve.checks.suites.model import Case, Spot
from improve.checks.suites.python_calls import CHECKING
from improve.checks.suites.python_helpers import Follower, Memory, is_fixture
from improve.checks.suites.python_names import Definition, Function, Module, Scope, lineage, spot
from improve.checks.suites.python_truth import truth

DOCTEST = re.compile(
    r"^[ \t]*>>> .*\n[ \t]*(?!>>>|\.\.\.)\S.*", re.MULTILINE
)  # an example with an expected result


def _is_dead(module: Module, node: ast.AST) -> bool:
    for parent in module.above(node):
        if isinstance(parent, ast.If) and (
            is_main_guard(parent) or truth(module, parent.test) is (node in parent.orelse)
        ):
            return True
        node = parent
    return False


def is_main_guard(node: ast.AST) -> bool:
    tests = (
        "__name__ == '__main__'",
        "'__main__' == __name__",
        "TYPE_CHECKING",
        "typing.TYPE_CHECKING",
    )
    return isinstance(node, ast.If) and ast.unparse(node.test) in tests


def _is_replaced(module: Module, node: Function | ast.ClassDef, later: list[ast.AST]) -> bool:
    """Definitions in two arms of an `if` do not replace each other, nor does `t = wrap(t)`."""
    around = set(module.above(node))
    for binding in later:
        statement = binding if isinstance(binding, ast.stmt) else module.parent[binding]
        wraps = isinstance(statement, ast.Assign) and node.name in re.findall(
            r"\w+", ast.unparse(statement.value)
        )
        arm = getattr(module.parent[statement], "orelse", [])
        if module.parent[statement] in around and (statement in arm) == (node in arm) and not wraps:
            return True
    return False


class Collector:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.cases: list[Case] = []
        self.shadowed: list[Case] = []
        self._memory: Memory = {}
        self._scope_skips: dict[ast.AST, list[Spot]] = {}
        stores = (
            n
            for n in module.nodes
            if isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load)
        )
        self._stores = {ast.unparse(node): module.assigned(node) for node in stores}

    def collect(self) -> None:
        if self._switch(self.module, self.module.tree) is not False:
            self._gather(self.module.tree, [], None, self.cases)

    def helpers(self) -> list[Case]:
        """Mixins' tests too: they run, but under the name of a class in another file."""
        found = []
        for node in self.module.nodes:
            if isinstance(node, Function) and (
                CHECKING.search(node.name) or node.name.startswith("test")
            ):
                parent = self.module.parent[node]
                owner = (
                    Definition(self.module, parent) if isinstance(parent, ast.ClassDef) else None
                )
                found.append(self._case(node, [owner.node.name] if owner else [], owner))
        return found

    def _switch(self, module: Module, scope: ast.AST) -> bool | None:
        values = [module.assigned(target) for target in module.names(scope).get("__test__", [])]
        return truth(module, values[-1]) if values and values[-1] else None

    def _gather(
        self,
        scope: ast.AST,
        prefix: list[str],
        owner: Definition | None,
        into: list[Case],
        taken: Container[str] = (),
    ) -> None:
        for name, bound in self.module.names(scope).items():
            for index, node in enumerate(bound):
                if (
                    name in taken
                    or not isinstance(node, Function | ast.ClassDef)
                    or self._is_off(node, prefix)
                ):
                    continue
                target = (
                    self.shadowed if _is_replaced(self.module, node, bound[index + 1 :]) else into
                )
                if isinstance(node, ast.ClassDef):
                    self._class(Definition(self.module, node), prefix, target)
                elif name.startswith("test") and not is_fixture(self.module, node):
                    target.append(self._case(node, prefix, owner))

    def _is_off(self, node: Function | ast.ClassDef, prefix: list[str]) -> bool:
        name = ".".join([*prefix, node.name])
        switch = self._stores.get(f"{name}.__test__")
        is_off = name in self._stores or (switch is not None and not truth(self.module, switch))
        return is_off or _is_dead(self.module, node)

    def _class(self, owner: Definition, prefix: list[str], into: list[Case]) -> None:
        classes = lineage(owner)
        switches = (self._switch(c.module, c.node) for c in classes)
        if owner.node.name in prefix or next((s for s in switches if s is not None), True) is False:
            return
        bases = [
            c.module.dotted(b)
            for c in classes
            if isinstance(c.node, ast.ClassDef)
            for b in c.node.bases
            if not c.module.definition(b)
        ]
        is_unittest = any("test" in base.lower() or base.endswith("Case") for base in bases)
        has_constructor = any(
            c.module.names(c.node).keys() & {"__init__", "__new__"} for c in classes
        )
        if is_unittest or (owner.node.name.startswith("Test") and not has_constructor):
            taken: set[str] = set()
            for known in classes:
                if known.module is self.module:
                    self._gather(known.node, [*prefix, owner.node.name], owner, into, taken)
                taken |= known.module.names(known.node).keys()

    def _case(self, node: Function, prefix: list[str], owner: Definition | None) -> Case:
        effects = Follower(self.module, owner, self._memory).test(node)
        docstring = ast.get_docstring(node)
        assertions = [spot(found) for found in dict.fromkeys(effects.assertions)]
        assertions += [Spot(node.lineno, example) for example in DOCTEST.findall(docstring or "")]
        own = [
            *skips.in_marks(self.module, node.decorator_list),
            *effects.skips,
            *self._early_returns(node),
        ]
        case = Case(
            name=".".join([*prefix, node.name]),
            line=node.lineno,
            body="\n".join(map(ast.unparse, node.body[docstring is not None :] or node.body)),
            can_fail=bool(assertions) or effects.runs,
            assertions=assertions,
            swallowed=[spot(call) for call in effects.swallowed],
            skips=[*map(spot, own), *self._inherited_skips(owner)],
            rows=list(self._rows(node)),
        )
        return replace(case, only_runs=case.can_fail and not assertions)

    def _early_returns(self, node: Function) -> Iterator[ast.AST]:
        """`if windows: return` is a skip that is not reported as one."""
        for statement in node.body[:-1]:
            match statement:
                case ast.If(test=test, body=[ast.Return(value=None | ast.Constant())]):
                    yield test

    def _inherited_skips(self, owner: Definition | None) -> Iterator[Spot]:
        classes = [c.node for c in lineage(owner) if c.module is self.module] if owner else []
        scopes: list[Scope] = [self.module.tree, *classes]
        for scope in scopes:
            if scope not in self._scope_skips:
                self._scope_skips[scope] = [
                    spot(node) for node in skips.in_scope(self.module, scope)
                ]
            yield from self._scope_skips[scope]

    def _rows(self, node: Function) -> Iterator[Spot]:
        tables = [loop.iter for loop in node.body if isinstance(loop, ast.For)]
        for mark in node.decorator_list:
            if isinstance(mark, ast.Call) and self.module.dotted(mark.func).endswith(
                ("parametrize", "expand")
            ):
                tables += [
                    *mark.args[-1:],
                    *(k.value for k in mark.keywords if k.arg == "argvalues"),
                ]
        for table in map(self.module.value, tables):
            yield from map(spot, table.elts if isinstance(table, ast.List | ast.Tuple) else [])
