"""What a test gains from the helpers, fixtures and decorators that it uses."""

import ast
from collections.abc import Iterator

from improve.checks.suites import python_calls as calls
from improve.checks.suites import python_skips as skips
from improve.checks.suites.python_effects import MOST_BORROWED, Effects, Walker, caught, combined
from improve.checks.suites.python_names import (
    Definition,
    Function,
    Module,
    callee,
    lineage,
    method,
    within,
)
from improve.checks.suites.python_truth import is_closed, is_empty, truth

Memory = dict[tuple[Definition, Definition | None], Effects]


def is_fixture(module: Module, node: ast.AST) -> bool:
    marks = node.decorator_list if isinstance(node, Function) else []
    return any(module.dotted(callee(mark)).endswith("fixture") for mark in marks)


class Follower(Walker):
    """`owner` is the class that `self` belongs to."""

    def __init__(self, module: Module, owner: Definition | None, memory: Memory) -> None:
        super().__init__(module)
        self.owner, self.memory = owner, memory

    def test(self, node: Function) -> Effects:
        effects = self._inside(Definition(self.module, node))
        for mark in reversed(node.decorator_list):
            effects = caught(effects, self.swallows(mark))
            target = self._target(callee(mark))
            name = self.module.dotted(callee(mark))
            if (target and self._inside(target).assertions) or name.endswith(
                ("raises", "image_compare")
            ):
                effects = combined([effects, Effects([mark])])
        return combined(
            [effects, *(self._fixture(arg) for arg in [*node.args.args, *node.args.kwonlyargs])]
        )

    def _fixture(self, arg: ast.arg) -> Effects:
        found = [method(lineage(self.owner), arg.arg) if self.owner else None]
        found += [module.exported(arg.arg) for module in (self.module, *self.module.conftests())]
        target = next(
            (target for target in found if target and is_fixture(target.module, target.node)), None
        )
        if not target:
            return Effects()
        inner = self._borrowed(target, arg)
        return Effects(inner.assertions, skips=inner.skips, runs=inner.runs)

    def _inside(self, target: Definition) -> Effects:
        key = (target, self.owner)
        if key not in self.memory:
            self.memory[key] = (
                Effects()
            )  # a function that calls itself adds nothing the second time
            follower = Follower(target.module, self.owner, self.memory)
            if isinstance(target.node, ast.ClassDef):
                # Which methods the code under test will call back cannot be told.
                methods = [
                    Definition(target.module, n)
                    for n in target.node.body
                    if isinstance(n, Function)
                ]
                found = [
                    a
                    for m in methods
                    for a in Follower(m.module, target, self.memory)._inside(m).assertions
                ]
                self.memory[key] = Effects(
                    [a for a in found if not isinstance(a, ast.Raise)], runs=True
                )
            else:
                self.memory[key] = follower.block(target.node.body)
        return self.memory[key]

    def _borrowed(self, target: Definition, site: ast.AST) -> Effects:
        """A helper's effects, placed on the line that uses it."""
        inner = self._inside(target)
        own = inner.assertions[:MOST_BORROWED] if target.module is self.module else []
        return Effects(
            [site, *own] if inner.assertions else [],
            [site] * min(len(inner.calls), MOST_BORROWED),
            [site] * min(len(inner.swallowed), MOST_BORROWED),
            [site] if inner.skips else [],
            inner.runs,
        )

    def _target(self, node: ast.expr) -> Definition | None:
        if isinstance(node, ast.Attribute):
            holder = self.module.value(node.value)
            is_super = isinstance(holder, ast.Call) and self.module.dotted(holder.func) == "super"
            if self.owner and (is_super or self.module.dotted(holder) in ("?.self", "?.cls")):
                return method(lineage(self.owner)[is_super:], node.attr)
            if isinstance(callee(holder), ast.Name) and (
                found := self.module.definition(callee(holder))
            ):
                return (
                    method(lineage(found), node.attr)
                    if isinstance(found.node, ast.ClassDef)
                    else None
                )
        return self.module.definition(node)

    def swallows(self, manager: ast.expr) -> set[str]:
        """The errors that a context manager or a decorator throws away."""
        manager = self.module.value(manager)
        if (
            isinstance(manager, ast.Call)
            and self.module.dotted(manager.func) == "contextlib.suppress"
        ):
            return calls.kinds(self.module, manager.args)
        target = self._target(callee(manager))
        if not target or self._inside(target).assertions:
            return set()
        if leave := method([target], "__exit__"):
            last = leave.node.body[-1]
            silent = isinstance(last, ast.Return) and last.value and truth(leave.module, last.value)
            return calls.EVERYTHING if silent and len(leave.node.body) == 1 else set()
        functions = (
            Definition(target.module, n) for n in ast.walk(target.node) if isinstance(n, Function)
        )
        wrappers = [self._inside(function) for function in functions]
        return calls.EVERYTHING if any(w.swallowed and not w.calls for w in wrappers) else set()

    def expression(self, node: ast.AST) -> Effects:
        if isinstance(node, Function | ast.ClassDef):
            # It runs where its name is used, unless a decorator registers it somewhere.
            inner = (
                self._inside(Definition(self.module, node)) if node.decorator_list else Effects()
            )
            runs = bool(node.decorator_list) or isinstance(node, ast.ClassDef)
            return Effects(list(inner.assertions[:MOST_BORROWED]), runs=runs)
        return combined(self._part(part) for part in self._reached(node))

    def _reached(self, node: ast.AST) -> Iterator[ast.AST]:
        stack = [node]
        while stack:
            yield (part := stack.pop())
            generators = (
                part.generators if isinstance(part, ast.ListComp | ast.GeneratorExp) else []
            )
            if not isinstance(part, ast.Lambda) and not any(
                is_empty(self.module, g.iter) for g in generators
            ):
                stack += ast.iter_child_nodes(part)

    def _part(self, node: ast.AST) -> Effects:
        parent = self.module.parent.get(node)
        if kind := skips.kind(self.module, node):
            return Effects(skips=[node], runs=kind == "import")
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.Yield):  # in a context manager, this is where the test's block runs
            return Effects(calls=[node], runs=True)
        if isinstance(node, ast.Lambda) and not isinstance(parent, ast.Assign | ast.Expr):
            return Effects(self.expression(node.body).assertions)
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            if isinstance(parent, ast.Attribute) or (
                isinstance(parent, ast.Call) and parent.func is node
            ):
                return Effects()
            return self._mention(node, handed_on=not isinstance(parent, ast.Expr))
        return Effects(
            runs=isinstance(node, ast.Subscript | ast.Await)
            or (isinstance(node, ast.BinOp) and not is_closed(self.module, node))
        )

    def _mention(self, node: ast.Name | ast.Attribute, handed_on: bool) -> Effects:
        """A function that is handed to other code is taken to be called."""
        effects = Effects(runs=isinstance(node, ast.Attribute) or not is_closed(self.module, node))
        if handed_on and (target := self._target(node)):
            inner = self._inside(target).assertions
            effects.assertions = [node] if any(not isinstance(a, ast.Raise) for a in inner) else []
        elif (
            handed_on
            and isinstance(node, ast.Attribute)
            and node.attr.startswith(("assert", "fail"))
        ):
            effects.assertions = (
                [node] if self.module.dotted(node.value) in ("?.self", "pytest") else []
            )
        return effects

    def _call(self, node: ast.Call) -> Effects:
        if isinstance(function := self.module.value(node.func), ast.Lambda) and node not in set(
            ast.walk(function)
        ):
            found = (part for part in within(function) if isinstance(part, ast.Call))
            return Effects(
                [node] if any(calls.is_assertion(self.module, c) for c in found) else [],
                [node],
                runs=True,
            )
        if target := self._target(node.func):
            effects = self._borrowed(target, node)
            # A decorator may add anything.
            effects.runs |= bool(target.node.decorator_list)
            return effects
        if calls.is_assertion(self.module, node):
            return Effects([node], runs=True)
        name = self.module.dotted(node.func)
        if name == "print" or name.startswith("?.self.assert"):
            return Effects()
        return Effects(calls=[] if calls.is_standard(self.module, node) else [node], runs=True)
