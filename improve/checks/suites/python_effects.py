"""The ways in which running a block of test code can end in a failure."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from improve.checks.suites import python_calls as calls
from improve.checks.suites import python_skips as skips
from improve.checks.suites.python_names import Function, Module, callee, root
from improve.checks.suites.python_truth import is_empty, is_vacuous, truth

MOST_BORROWED = (
    20  # from one helper, or helpers that each call the next twice would fill the memory
)
LOOP = 3  # a loop over inputs stands for at least this many calls


@dataclass
class Effects:
    assertions: list[ast.AST] = field(default_factory=list)
    calls: list[ast.AST] = field(
        default_factory=list
    )  # may be of the code under test; errors fail the test
    swallowed: list[ast.AST] = field(default_factory=list)  # the same, but errors are thrown away
    skips: list[ast.AST] = field(default_factory=list)
    runs: bool = False  # something in it can raise an error
    ends: bool = False  # the next statement is never reached


def combined(parts: Iterable[Effects], ends: bool = False) -> Effects:
    total = Effects(ends=ends)
    for part in parts:
        total.assertions += part.assertions
        total.calls += part.calls
        total.swallowed += part.swallowed
        total.skips += part.skips
        total.runs |= part.runs
    return total


def caught(effects: Effects, kinds: set[str], noticed: bool = False) -> Effects:
    """What is left once these errors are caught. `noticed` if the test then looks at them."""
    if calls.catches_assertions(kinds):
        effects = replace(effects, assertions=[])
    if calls.catches_errors(kinds) and not noticed:
        effects = replace(
            effects, calls=[], swallowed=effects.swallowed + effects.calls, runs=False
        )
    return replace(effects, ends=False)


def _names(nodes: Iterable[ast.AST], context: type = ast.expr_context) -> set[str]:
    parts = (part for node in nodes for part in ast.walk(node))
    return {
        part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, context)
    }


class Walker:
    """Follows statements. What a call or a name brings in from elsewhere is left to a subclass."""

    def __init__(self, module: Module) -> None:
        self.module = module

    def expression(self, node: ast.AST) -> Effects:
        raise NotImplementedError

    def swallows(self, manager: ast.expr) -> set[str]:
        raise NotImplementedError

    def block(self, statements: Sequence[ast.stmt]) -> Effects:
        parts = []
        for statement in statements:
            parts.append(self._statement(statement))
            if parts[-1].ends:
                return combined(parts, ends=True)
        return combined(parts)

    def _statement(self, node: ast.stmt) -> Effects:
        if isinstance(node, ast.If):
            return self._if(node)
        if isinstance(node, ast.For | ast.AsyncFor | ast.While):
            return self._loop(node)
        if isinstance(node, ast.With | ast.AsyncWith):
            return self._with(node)
        if isinstance(node, ast.Try) or type(node).__name__ == "TryStar":
            return self._try(cast(ast.Try, node))
        if isinstance(node, ast.Match):
            return combined(
                [self.expression(node.subject), *(self.block(case.body) for case in node.cases)]
            )
        effects = self.expression(node.test if isinstance(node, ast.Assert) else node)
        if self._asserts(node):
            effects.assertions.append(node)
        effects.runs |= isinstance(node, ast.Import | ast.ImportFrom | ast.Raise)
        effects.ends = isinstance(node, ast.Return | ast.Raise | ast.Continue | ast.Break)
        return effects

    def _asserts(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.Assert):
            return not is_vacuous(self.module, node.test)
        if not isinstance(node, ast.Raise) or not node.exc or skips.kind(self.module, node.exc):
            return False
        is_failure = self.module.dotted(callee(node.exc)).endswith(
            ("AssertionError", "failureException")
        )
        parent = self.module.parent[node]
        return (
            is_failure
            or isinstance(parent, ast.If)
            or (isinstance(parent, ast.Try) and node is not parent.body[0])
        )

    def _if(self, node: ast.If) -> Effects:
        test, outcome = self.expression(node.test), truth(self.module, node.test)
        branches = [
            self.block(body)
            for body, way in ((node.body, True), (node.orelse, False))
            if outcome in (way, None)
        ]
        return combined([test, *branches], ends=all(branch.ends for branch in branches))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> Effects:
        head = node.test if isinstance(node, ast.While) else node.iter
        never = (
            truth(self.module, head) is False
            if isinstance(node, ast.While)
            else is_empty(self.module, head)
        )
        body = self.block([] if never else node.body)
        if not isinstance(node, ast.While):
            varied = _names([node], ast.Store)
            body.swallowed += [
                call for call in body.swallowed[:MOST_BORROWED] if varied & _names([call])
            ] * (LOOP - 1)
        return combined([self.expression(head), body, self.block(node.orelse)])

    def _with(self, node: ast.With | ast.AsyncWith) -> Effects:
        effects = self.block(node.body)
        for item in reversed(node.items):
            manager, entry = item.context_expr, self.expression(item.context_expr)
            if item is node.items[-1] and calls.is_rigged(self.module, manager, node.body):
                expected = calls.kinds(
                    self.module, manager.args[:1] if isinstance(manager, ast.Call) else []
                )
                # If only a narrow error is expected, another that comes first fails the test.
                effects = caught(effects, expected)
            elif kinds := self.swallows(manager):
                effects = caught(effects, kinds, self._is_noticed(node, []))
            else:
                effects = combined(
                    [entry, effects], ends=effects.ends and isinstance(node.body[-1], ast.Return)
                )
        return effects

    def _try(self, node: ast.Try) -> Effects:
        body, orelse, final = (
            self.block(node.body),
            self.block(node.orelse),
            self.block(node.finalbody),
        )
        handlers = [self.block(handler.body) for handler in node.handlers]
        raises = isinstance(node.body[0], ast.Raise)
        ends = final.ends or (body.ends and all(handler.ends for handler in handlers))
        for handler, effects in zip(node.handlers, handlers, strict=True):
            kinds = calls.kinds(self.module, [handler.type]) if handler.type else calls.EVERYTHING
            if (
                effects.assertions
                or effects.skips
                or any(isinstance(n, ast.Raise) for n in ast.walk(handler))
            ):
                if calls.catches_assertions(kinds):
                    break
            else:
                body = caught(
                    body, kinds, bool(orelse.assertions) or self._is_noticed(node, handler.body)
                )
        # Errors are often ignored while cleaning up, and a handler runs only after an error.
        rest = [replace(effects, runs=effects.runs and raises, calls=[]) for effects in handlers]
        total = combined([body, *rest, orelse])
        if any(isinstance(statement, ast.Return) for statement in node.finalbody):
            total = caught(total, calls.EVERYTHING)
        return combined([total, replace(final, swallowed=[])], ends)

    def _is_noticed(self, node: ast.stmt, handler: list[ast.stmt]) -> bool:
        """Whether the result or the error is returned, or kept for a later assertion to read."""
        if any(isinstance(statement, ast.Return) and statement.value for statement in handler):
            return True
        blocks = (
            part for part in ast.walk(node) if isinstance(part, ast.With) and part is not node
        )
        if any(isinstance(block.body[-1], ast.Raise) for block in blocks):
            return True  # the test's own error, raised to see what a context manager does with it
        targets = (part for statement in handler for part in ast.walk(statement))
        kept = _names([node], ast.Store) | _names(
            root(part) for part in targets if isinstance(part, ast.Attribute)
        )
        scope = next(
            (parent for parent in self.module.above(node) if isinstance(parent, Function)), node
        )
        later = (
            part for part in ast.walk(scope) if getattr(part, "lineno", 0) > (node.end_lineno or 0)
        )
        return (
            any(self._looks(part) and kept & _names([part], ast.Load) for part in later)
            if kept
            else False
        )

    def _looks(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return calls.is_assertion(self.module, node)
        return isinstance(node, ast.Return) or (
            isinstance(node, ast.Assert) and self._asserts(node)
        )
