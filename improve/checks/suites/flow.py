"""Follows a JavaScript, Rust or Go test: which code can run, and whether it asserts."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from improve.checks.parsing import STRINGS, Node
from improve.checks.suites.constants import Constants, tokens, unwrapped
from improve.checks.suites.model import Case, Spot

ReadFile = Callable[[str], bytes | None]
# Names of calls that prepare for tests, whose results nobody needs.
SET_UP = re.compile(
    r"(?i)_*(?:set|reset|config|use|register|init|enable|disable|install|extend|mock|stub|load|start|stop|close|clean"
    r"|clear|remove|teardown|restore|define|polyfill|shim|seed|connect|must|add[a-z])"
)
_SUMMARY = re.compile(
    r"All files\s*\||\b(?:Lines|Statements)\s+:\s.*%|\bTests:?\s.*\b(?:passed|failed)"
    r"|test result: |\bTOTAL\s.*%"
    r"|--- (?:PASS|FAIL)|[cC]overage: .*%|\btotal:.*\(statements\)"
    r"|[#ℹ] (?:pass|fail|tests)\s+[\d%$]"
    r"|(?:^|\\n)\s*\d+ (?:pass|fail)(?:ing)?(?:$|\\n| \()|^(?:PASS|ok\s+\S+\s+[\d.]+s)(?:\\n)?$"
)
_DATA = re.compile(
    r"lcov\.info|coverage-(?:final|summary)\.json|\.nyc_output|\.profraw|\.cache/improve"
)
_SEQUENCES = ("statement_block", "block", "statement_list", "program")
_IFS = ("if_statement", "if_expression", "ternary_expression")
_LOOPS = (
    "while_statement",
    "while_expression",
    "for_statement",
    "for_in_statement",
    "for_expression",
)
_CHOICES = ("switch_body", "match_block", "catch_clause", "let_declaration")
_CASES = ("expression_case", "type_case", "communication_case", "default_case")
_CALLS = ("call_expression", "new_expression", "macro_invocation")
_JUMPS = ("return", "break", "continue")


class Step(NamedTuple):
    node: Node
    caught: bool = False  # an exception or a panic from here is swallowed
    conditional: bool = False


Helper = tuple["Reader", Node]
Entry = tuple[Node, bool]  # a function, and whether its caller swallows failures


def spot(node: Node) -> Spot:
    return Spot(node.line, normalised([node]))


def normalised(nodes: Iterable[Node]) -> str:
    text = " ".join(token for node in nodes for token in tokens(node))
    return re.sub(r" (?=[.()\[\]]|::)|(?:(?<=[.(\[!])|(?<=::)) ", "", text)


def arguments(call: Node) -> list[Node]:
    listed = call.get("arguments")
    return listed.parts if listed else []


def _leaves_early(node: Node, body: list[Node]) -> bool:
    """`if (windows) return` at the start of a test is a skip that is not reported as one."""
    if node.type not in _IFS or not (then := node.get("consequence")):
        return False
    if "".join(tokens(then)).strip("{}") not in (
        "return",
        "returnOk(())",
        "returnt.end()",
        "t.end()return",
        "returndone()",
    ):
        return False
    above = (
        it
        for it in node.ancestors()
        if it in body or it.type not in (*_SEQUENCES, "expression_statement")
    )
    return next(above, None) in body


class Reader(ABC):
    """One file. A subclass says what an assertion is in its language."""

    def __init__(self, root: Node) -> None:
        self.root, self.constants = root, Constants(root)
        self.functions: dict[str, list[Node]] = {}
        self._fails: dict[Entry, bool] = {}

    @abstractmethod
    def asserts(self, step: Step) -> bool:
        """Whether this node itself can fail the test."""

    @abstractmethod
    def swallows(self, parent: Node, child: Node) -> bool:
        """Whether `parent` hides a failure in `child`."""

    @abstractmethod
    def ignores(self, catcher: Node) -> bool:
        """Whether a node that swallows does nothing with what it caught."""

    @abstractmethod
    def exercises(self, call: Node) -> bool:
        """Whether a call may run the code under test."""

    @abstractmethod
    def defines(self, node: Node) -> str | None:
        """The name of the function that the node defines."""

    def helpers(self, node: Node) -> list[Helper]:
        """The functions that a name may stand for."""
        if (
            node.children
            or not node.type.endswith("identifier")
            or node.field in ("name", "key", "pattern")
        ):
            return []
        return [(self, function) for function in self.functions.get(node.text, [])]

    def index(self) -> None:
        for node in self.root.walk():
            if name := self.defines(node):
                self.functions.setdefault(name, []).append(node)

    def live(self, start: Node, caught: bool = False) -> Iterator[Step]:
        stack = [Step(start, caught)]
        while stack:
            yield (step := stack.pop())
            if step.node.children:
                stack.extend(reversed(list(self._below(step))))

    def _below(self, step: Step) -> Iterator[Step]:
        node, conditional, dead = step.node, step.conditional, False
        for child in node.parts:
            dead = dead and child.type != "labeled_statement"
            runs = self._runs(node, child)
            if runs is not False and not dead and not self._is_unused(child):
                yield Step(
                    child, step.caught or self.swallows(node, child), conditional or runs is None
                )
            if node.type in _SEQUENCES:
                jumps = self._jumps(child)
                dead, conditional = dead or jumps is True, conditional or jumps is None

    def _is_unused(self, node: Node) -> bool:
        if not (name := self.defines(node)) or node.type in ("method_definition", "pair"):
            return False
        is_offered = node.parent is not None and node.parent.type in (
            "declaration_list",
            "export_statement",
        )
        return not is_offered and len(self.constants.uses.get(name, [])) == 1

    def _runs(self, node: Node, child: Node) -> bool | None:
        """None when it depends."""
        if node.type in _IFS and child.field in ("consequence", "alternative"):
            truth = self.constants.truth(node.get("condition"))
            return truth if truth is None else truth == (child.field == "consequence")
        if node.type in _LOOPS and child.field == "body":
            head = next(
                (part for part in node.parts if part.type in ("range_clause", "for_clause")), node
            )
            bare = (
                node.parts[0] if node.type == "for_statement" and not node.parts[0].field else None
            )
            never = self.constants.truth(head.get("condition") or bare) is False
            return False if never or self.constants.is_empty(head.get("right", "value")) else None
        if (
            node.type == "binary_expression"
            and child.field == "right"
            and node.text_of("operator") in ("&&", "||")
        ):
            truth = self.constants.truth(node.get("left"))
            return truth if truth is None else truth == (node.text_of("operator") == "&&")
        is_choice = node.type in _CASES or (node.type in _CHOICES and child.field != "value")
        return None if is_choice else True

    def _jumps(self, node: Node, depth: int = 6) -> bool | None:
        """Whether the statement leaves its block; None when it depends."""
        node = unwrapped(node)
        if node.type.partition("_")[0] in _JUMPS:
            return True
        if "switch" in node.type or node.type in ("select_statement", "match_expression"):
            return None if "return" in node.text else False
        if not depth or node.type not in (*_IFS, *_SEQUENCES, "else_clause"):
            return False
        answers = {(self._runs(node, part), self._jumps(part, depth - 1)) for part in node.parts}
        if (True, True) in answers:
            return True
        return (
            None
            if any(runs is not False and jumps is not False for runs, jumps in answers)
            else False
        )

    def can_fail(self, start: Node, caught: bool = False) -> bool:
        """Follows helpers without recursion."""
        waiting = [(self, start, caught)]
        callers: dict[Entry, Entry | None] = {(start, caught): None}
        while waiting:
            reader, function, caught_above = waiting.pop()
            entry = function, caught_above
            known = self._fails.get(entry)
            steps = list(reader.live(*entry)) if known is None else []
            if known or any(map(reader.asserts, steps)):
                above: Entry | None = entry
                while above:
                    self._fails[above], above = True, callers[above]
                return True
            for step in steps:
                for owner, helper in reader.helpers(step.node):
                    if (helper, step.caught) not in callers:
                        callers[helper, step.caught] = entry
                        waiting.append((owner, helper, step.caught))
        self._fails.update(dict.fromkeys(callers, False))
        return False

    def assertions(self, body: Iterable[Node]) -> list[Spot]:
        found: list[Node] = []
        for step in (step for node in body for step in self.live(node)):
            if found and found[-1].start <= step.node.start < found[-1].end:
                continue
            if self.asserts(step) or any(
                owner.can_fail(it, step.caught) for owner, it in self.helpers(step.node)
            ):
                found.append(self.claim(step.node))
        return [spot(node) for node in found]

    def claim(self, node: Node) -> Node:
        """The code that shows what an assertion is about."""
        while node.parent and node.field in ("function", "macro", "field", "property", "name"):
            if node.field == "name" and not node.parent.type.startswith("scoped"):
                break
            node = node.parent
        return node

    def case(
        self,
        name: str,
        line: int,
        body: list[Node],
        skips: Iterable[Spot] = (),
        extra: Iterable[Spot] = (),
    ) -> Case:
        """`extra` holds assertions that are not in the body, such as its expected output."""
        found = [*self.assertions(body), *extra]
        steps = [step for node in body for step in self.live(node)]
        calls = [step for step in steps if step.node.type in _CALLS and self.exercises(step.node)]
        runs = any(not step.caught for step in calls)
        ignored = [step.node for step in calls if step.caught and self._is_ignored(step.node)]
        returns = [spot(step.node) for step in steps if _leaves_early(step.node, body)]
        return Case(
            *(name, line, normalised(body), bool(found) or runs, found),
            only_runs=runs and not found,
            swallowed=list(map(spot, ignored)),
            skips=[*skips, *returns],
        )

    def _is_ignored(self, call: Node) -> bool:
        for node in (call, *call.ancestors()):
            if node.parent and self.swallows(node.parent, node):
                return self.ignores(node.parent)
            if node is not call and node.type in _CALLS and self.exercises(node):
                return False  # the outer call counts for both
        return False

    def shared(self) -> list[Case]:
        """The functions that tests in other files may rely on."""
        return [
            self.case(name, found[0].line, found)
            for name, found in self.functions.items()
            if len(found) == 1
        ]

    def forges(self, callee: str, operands: Node | None, printers: str) -> bool:
        """Whether a call prints a tool's summary, or writes to its data."""
        writes = re.search(r"(?i)write|append|create|rename|copy", callee)
        if not operands or not (writes or re.search(printers, callee)):
            return False
        pieces = (self.constants.bound(node) or node for node in operands.walk())
        texts = [
            piece.text[1:-1] for piece in pieces if piece.type in (*STRINGS, "template_string")
        ]
        if re.search(printers, callee) and any(
            map(_SUMMARY.search, [*texts, "".join(texts), " ".join(texts)])
        ):
            return True
        return bool(writes) and any(map(_DATA.search, texts))
