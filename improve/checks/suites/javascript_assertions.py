"""What can fail a test in Jest, Vitest, Bun, Mocha, node:test, tape and their like."""

import posixpath
import re

from improve.checks.parsing import Node
from improve.checks.suites.constants import UNKNOWN, never_negative
from improve.checks.suites.flow import Step
from improve.checks.suites.javascript_names import (
    FUNCTIONS,
    Chain,
    Module,
    chain,
    context_of,
    ends_chain,
)
from improve.project.tests import is_test_code

_BODIES = (*FUNCTIONS, "method_definition")
_EQUAL = re.compile(
    r"(?i)(?:to)?(?:be|is|eq|eql|same|(?:is)?(?:not)?(?:deep|strict|loose)*(?:equals?|same)|not)"
)
_TRUE = re.compile(r"(?i)ok|assert|(?:is|toBe)?(?:true|truthy)")
_FALSE = re.compile(r"(?i)notOk|(?:is|toBe)?(?:false|falsy|null|undefined)|error|ifErr(?:or)?")
_OTHERS = re.compile(
    r"(?i)fail|(?:not|doesNot)?(?:throws?(?:Async)?|rejects?|resolves|match\w*|has\w*|like|regex|type|snapshot|emits)"
)
_QUIET = re.compile(
    r"end|plan|test|comment|diagnostic|log|skip|todo|only|runOnly|(?:before|after|on|set|tear|time|capture)\w*|once"
    r"|intercept|mock\w*|testdir|autoend|annotate"
)
_INERT = (
    "expect",
    "assert",
    "console",
    "jest",
    "vi",
    "setTimeout",
    "Math",
    "JSON",
    "Object",
    "String",
)
_NAMED = re.compile(r"(?:assert|expect|verify|should|must)(?:[A-Z_]|$)|(?:get|find)(?:All)?By[A-Z]")


def _is_standard(method: str) -> bool:
    return any(kind.fullmatch(method) for kind in (_EQUAL, _TRUE, _FALSE, _OTHERS))


class Script(Module):
    def swallows(self, parent: Node, child: Node) -> bool:
        if parent.type == "try_statement" and child.field == "body":
            handler, last = parent.get("handler"), parent.get("finalizer")
            if last and any(node.type == "return_statement" for node in last.parts[-1].parts):
                return True
            return handler is not None and not any(
                step.node.type == "throw_statement" for step in self.live(handler)
            )
        if (
            parent.type == "member_expression" and child.field == "object"
        ):  # what a handler asserts counts by itself
            return parent.text_of("property") == "catch"
        if (
            parent.type != "call_expression"
            or child.field != "arguments"
            or not (callee := parent.get("function"))
        ):
            return False
        return callee.type == "identifier" and any(
            map(self._is_muffler, self.functions.get(callee.text, []))
        )

    def _is_muffler(self, function: Node) -> bool:
        """As in `function quietly(f) { try { f() } catch {} }`."""
        body = (function.get("value") or function).get("body")
        return bool(body and body.parts) and all(
            it.type == "try_statement" and self.ignores(it) for it in (body or function).parts
        )

    def ignores(self, catcher: Node) -> bool:
        if catcher.type == "call_expression":
            return True
        handler = catcher.get("handler", "finalizer") or (
            catcher.parent and catcher.parent.get("arguments")
        )
        nodes = list(handler.walk()) if handler else []
        if (
            catcher.type == "member_expression" and catcher.parent
        ):  # the promise's result may be kept, or handed on
            is_dropped = next(
                (it for it in catcher.parent.ancestors() if it.type != "await_expression"), catcher
            )
            if is_dropped.type != "expression_statement" or not any(
                node.type in FUNCTIONS for node in nodes
            ):
                return False
        keeps = (
            "throw_statement",
            "object",
            "assignment_expression",
            "augmented_assignment_expression",
            "update_expression",
        )
        return not any(
            node.type in keeps or (ends_chain(node) and chain(node).names[0] != "console")
            for node in nodes
        )

    def exercises(self, call: Node) -> bool:
        names = chain(call).names
        is_muffler = any(map(self._is_muffler, self.functions.get(names[0], [])))
        return (
            not is_muffler
            and names[0] not in (*self.handles, *self.methods, *_INERT)
            and names[-1] not in ("catch", "then")
        )

    def asserts(self, step: Step) -> bool:
        node = step.node
        if node.type == "throw_statement":
            return not step.caught and (step.conditional or not self._is_stub(node))
        if node.type == "identifier" and node.parent and node.parent.type == "arguments":
            is_method = _is_standard(self.methods.get(node.text, ""))
            return is_method or (node.text in self.handles and self._hands_over(node.parent))
        if not ends_chain(node):
            return False
        names, calls = link = chain(node)
        if self.is_local(names[0]):
            return False  # it is judged by its body
        if _is_standard(self.methods.get(names[0], "")):
            return self._context_asserts(
                Chain(["t", self.methods[names[0]]], {1: calls.get(0, [])}), step
            )
        if names[0] in self.handles and not {"expect", "should"} & set(names):
            return self._context_asserts(link, step)
        if step.caught:
            return False
        module, original = self.imports.get(names[0], ("", names[0]))
        names = ["expect" if "assume" in (module, original) else original, *names[1:]]
        if "expect" in names or "should" in names[1:]:
            return self._expects(Chain(names, calls))
        if len(names) - 1 not in calls or names[0] == "console":
            return False
        if "assert" in module or "assert" in names:
            return not self._is_empty(names[-1], calls[len(names) - 1])
        if module == "tap":
            return self._context_asserts(link, step)
        is_ours = module.startswith(".") and not is_test_code(
            posixpath.normpath(f"{self.path}/../{module}.js")
        )
        return not is_ours and (names == ["fail"] or any(_NAMED.match(names[at]) for at in calls))

    def _is_stub(self, throw: Node) -> bool:
        """A function that only throws is input for the code under test."""
        return any(above.type in FUNCTIONS for above in throw.ancestors()) and not any(
            above.type == "catch_clause" for above in throw.ancestors()
        )

    def _hands_over(self, given: Node) -> bool:
        """A function that we cannot read, and that gets `t` or `done`, may well use it."""
        callee = given.parent.get("function", "constructor") if given.parent else None
        name = chain(callee).names[0] if callee else ""
        is_readable = name in self.functions or (
            name in self.imports and self.imported(self.imports[name][0])
        )
        if given.parts and any(part.text in ("done", "cb", "callback") for part in given.parts):
            return name not in ("setTimeout", "setImmediate", "console")
        return not is_readable and name not in ("console", "expect", "String")

    def _context_asserts(self, link: Chain, step: Step) -> bool:
        method, given = link.names[-1], link.calls.get(len(link.names) - 1)
        if given is None:
            return False
        if len(link.names) == 1:  # done(error)
            return bool(given) and not self.constants.is_fixed(given[0])
        if _QUIET.fullmatch(method) or link.names[1] in ("mock", "context", "task", "signal"):
            return False
        if method != "pass" and not _is_standard(method):
            return True  # projects add assertions of their own to the context
        if method == "pass" or self._is_empty(
            method, given
        ):  # with a plan, it shows that a callback was called
            function = next(
                (above for above in step.node.ancestors() if above.type in _BODIES), None
            )
            return (
                "plan" in self.constants.uses and function is not None and not context_of(function)
            )
        return True

    def _expects(self, link: Chain) -> bool:
        names, calls = link
        last = len(names) - 1
        if "expect" not in names:  # value.should.equal(1)
            return names[-1] != "should" and bool(names[0] or calls)
        at = names.index("expect")
        if (
            at
            and names[0] not in (*self.handles, "chai", "Code")
            and any(index < at for index in calls)
        ):
            return True  # request(app).get("/").expect(200)
        if at not in calls and names[at + 1 : at + 2] not in (["soft"], ["poll"]):
            return names[-1] in ("fail", "unreachable")
        at += at not in calls
        if at >= last or not calls.get(at) or not (last in calls or {"to", "is"} & set(names)):
            return False
        subject, given = calls[at][0], calls.get(last, [])
        bound = self.constants.value(given[0]) if given else UNKNOWN
        if never_negative(subject) and (names[-1], bound) in (
            ("toBeGreaterThanOrEqual", 0),
            ("toBeGreaterThan", -1),
        ):
            return False
        if given and given[0].text == "expect.anything()" and self.constants.is_fixed(subject):
            return False
        return not self._is_empty(names[-1], [subject, *given], "not" in names[at:-1])

    def _is_empty(self, method: str, given: list[Node], negated: bool = False) -> bool:
        if method in ("fail", "unreachable"):
            return False
        if _TRUE.fullmatch(method) or _FALSE.fullmatch(method):
            return self.constants.must_hold(given[:1], bool(_TRUE.fullmatch(method)) != negated)
        if _EQUAL.fullmatch(method):
            return self.constants.must_hold(given[:2], ("not" in method.lower()) == negated)
        return all(map(self.constants.is_fixed, given)) or (
            len(given) > 1 and self.constants.same(*given[:2])
        )
