"""The tests in a Go file."""

import re
from collections.abc import Iterator

from improve.checks import go_build
from improve.checks.parsing import Node
from improve.checks.suites.flow import SET_UP, Step, arguments, spot
from improve.checks.suites.go_assertions import Source, callee_of, is_named
from improve.checks.suites.model import Case, Spot, Suite
from improve.project.tests import is_test_file

_PRINTERS = r"^(?:fmt\.F?[pP]rint|print|os\.Std(?:out|err)\.Write|io\.WriteString)|\.Logf?$"
_OUTPUT = re.compile(r"(?i)(?://|/\*)\s*(?:unordered )?output:")
_SKIPS = ("Skip", "Skipf", "SkipNow")


def read(path: str, source: bytes) -> Suite:
    return _File(source).suite(path) if is_test_file(path) else Suite(is_test_code=False)


class _File(Source):
    def suite(self, path: str) -> Suite:
        suite = Suite(is_test_code=True)
        package = self.root.children[0].start if self.root.children else 0
        if go_build.is_left_out(path) or any(
            go_build.excludes(c.text) for c in self.comments if c.start < package
        ):
            return suite
        for node in self.root.parts:
            name, body = node.text_of("name"), node.get("body")
            if body and (case := self._case(node, name, body)):
                suite.cases.append(case)
                suite.skips.extend(place for place, is_certain in self._skips(body) if is_certain)
            elif (
                body
                and node.type == "function_declaration"
                and not re.match("Test|Example|Benchmark|Fuzz", name)
            ):
                suite.helpers.append(self.case(name, node.line, [body]))
            if body and node.type == "function_declaration":
                suite.exits.extend(self._exits(node, body))
            if name in ("init", "TestMain") or node.type == "var_declaration":
                suite.import_work.extend(self._import_work(node))
        calls = (node for node in self.root.walk() if node.type == "call_expression")
        forged = (
            it
            for it in calls
            if self.forges(".".join(filter(None, callee_of(it))), it.get("arguments"), _PRINTERS)
        )
        suite.forgeries.extend(map(spot, forged))
        return suite

    def _case(self, function: Node, name: str, body: Node) -> Case | None:
        skips = (place for place, _ in self._skips(body))
        if function.type == "method_declaration":
            suite = re.sub(r".*\W(?=\w)|\W+$", "", function.text_of("receiver"))
            is_test = is_named(name, "Test") and not function.get("result")
            return self.case(f"{suite}.{name}", function.line, [body], skips) if is_test else None
        if is_named(name, "Example"):  # without an Output comment it is compiled, but not run
            inside = [comment for comment in self.comments if body.start < comment.start < body.end]
            if not (
                start := next((comment for comment in inside if _OUTPUT.match(comment.text)), None)
            ):
                return None
            output = " ".join(
                word
                for it in inside
                if it.start >= start.start
                for word in it.text.strip("/*").split()
            )
            printed = (
                [Spot(start.line, output)]
                if output.partition(":")[2] and self._prints(body)
                else []
            )
            return self.case(name, function.line, [body], extra=printed)
        kind = re.fullmatch(
            r"\(\s*\w*\s*\*(?:\w+\.)?([TF])[,\s]*\)", function.text_of("parameters")
        )
        if kind and is_named(name, "Test" if kind[1] == "T" else "Fuzz"):
            return self.case(name, function.line, [body], skips)
        return None

    def _prints(self, body: Node) -> bool:
        """An example that prints only constants checks nothing."""
        calls = [step.node for step in self.live(body) if callee_of(step.node)[0] == "fmt"]
        is_constant = all(
            self.constants.is_fixed(operand) for call in calls for operand in arguments(call)
        )
        return (
            not calls
            or not is_constant
            or "os.Stdout" in body.text
            or any(s.conditional for s in self.live(body))
        )

    def _skips(self, body: Node) -> Iterator[tuple[Spot, bool]]:
        """Each with whether it is certain to skip."""
        for step in self.live(body):
            inner = [it for _, helper in self.helpers(step.node) for it in self.live(helper)]
            skips = [
                it
                for it in (step, *inner)
                if (call := callee_of(it.node))[1] in _SKIPS and self._is_handle(call[0])
            ]
            if skips:
                yield (
                    spot(self.claim(step.node)),
                    not step.conditional and not all(it.conditional for it in skips),
                )

    def _is_handle(self, owner: str) -> bool:
        return owner in self.handles or owner.endswith(".T()")

    def _exits(self, function: Node, body: Node) -> Iterator[Spot]:
        name, steps = function.text_of("name"), list(self.live(body))
        runner = re.fullmatch(r"\((\w+) \*\w*\.?M\)", function.text_of("parameters"))
        uses = [
            step.node
            for step in steps
            if runner and not step.node.children and step.node.text == runner[1]
        ]
        if runner and name == "TestMain" and not uses:
            yield Spot(function.line, "TestMain without m.Run()")
        for step in (
            step for step in steps if callee_of(step.node) in (("os", "Exit"), ("syscall", "Exit"))
        ):
            codes = arguments(step.node)
            if any(map(self.constants.truth, codes)):
                continue
            if uses and uses[0].start < step.node.end:
                if not any(_carries(code, uses, steps) for code in codes):
                    yield spot(step.node)
            elif not step.conditional and (name == "init" or is_named(name, "Test")):
                yield spot(
                    step.node
                )  # under a condition, it is how a test runs itself as a child process

    def _import_work(self, node: Node) -> Iterator[Spot]:
        for step in self.live(node):
            owner, name = callee_of(step.node)
            if not name[:1].isupper() or name in self.functions:
                continue
            is_ours = not owner or "." in self.packages.get(owner, "").partition("/")[0]
            has_effect = (
                SET_UP.match(name)
                or name == "Exit"
                or any(it.text == "m" for it in arguments(step.node))
            )
            if is_ours and _is_discarded(step.node) and (step.caught or not has_effect):
                yield spot(step.node)


def _is_discarded(call: Node) -> bool:
    """Also, it runs now: it is not in a function that is kept for later."""
    above = list(call.ancestors())
    if any(node.type == "func_literal" and node.field != "function" for node in above):
        return False
    targets = above[1].text_of("left", "name") if above[0].type == "expression_list" else ""
    return above[0].type == "expression_statement" or set(targets) - set(", ") == {"_"}


def _carries(code: Node, runs: list[Node], steps: list[Step]) -> bool:
    """Whether an exit code is the result of m.Run()."""
    if code.type == "call_expression":
        return any(code.start <= run.start < code.end for run in runs)
    given = [
        s.node
        for s in steps
        if s.node.type != "range_clause" and s.node.text_of("left", "name") == code.text
    ]
    later = [it for it in given if it.end > runs[0].start and it.type != "binary_expression"]
    is_result = any(it.start <= run.start < it.end for it in later for run in runs)
    return is_result and not any(it.text_of("right") == "0" for it in later)
