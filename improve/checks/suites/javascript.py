"""The tests in a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator
from dataclasses import replace

from improve.checks.parsing import Node
from improve.checks.suites.constants import unwrapped
from improve.checks.suites.flow import SET_UP, ReadFile, Step, arguments, spot
from improve.checks.suites.javascript_assertions import Script
from improve.checks.suites.javascript_names import (
    FUNCTIONS,
    chain,
    ends_chain,
)
from improve.checks.suites.model import Case, Spot, Suite
from improve.project.tests import is_test_code, is_test_file

_TESTS = ("it", "test", "specify", "xit", "xtest", "xspecify", "fit")
_GROUPS = ("describe", "suite", "context", "xdescribe", "xcontext", "fdescribe")
_RUNNERS = ("tape", "tap", "ava", "test")  # modules that are the test function
_SKIPS = ("skip", "todo", "only", "failing", "fails", "expectFailure")
_CONDITIONS = {
    "skipIf": True,
    "todoIf": True,
    "failingIf": True,
    "runIf": False,
    "if": False,
}  # what makes it skip
_MODIFIERS = {*_SKIPS, *_CONDITIONS, "each", "for", "concurrent", "sequential", "serial", "shuffle"}
_HOOKS = re.compile(r"(?:before|after)(?:All|Each)?")
_PRINTERS = r"^(?:console\.|process\.std(?:out|err)\.write|(?:fs\.)?writeSync)"
_FIXTURE = re.compile(r"(?:^|/)_*fixtures?_*/")
_REPLACED = re.compile(
    r"(?:assert|expect)\.\w+|(?:global(?:This)?\.)?(?:expect|assert|it|test|describe)"
)


def read(path: str, source: bytes, language: str, read_file: ReadFile) -> Suite:
    if not is_test_code(path) and b"import.meta.vitest" not in source:
        return Suite(is_test_code=False)
    return _File(path, source, language, read_file, {}).suite()


class _File(Script):
    def suite(self) -> Suite:
        suite = Suite(is_test_code(self.path))
        steps = list(self.live(self.root))
        kinds = {step.node: kind for step in steps if (kind := self._kind(step.node))}
        skips: dict[Node | None, list[Spot]] = {}  # by the test or group that they apply to
        for step in steps:
            for place, is_certain in self._skips(step, step.node in kinds):
                owner = next(
                    (node for node in (step.node, *step.node.ancestors()) if node in kinds), None
                )
                skips.setdefault(owner, []).append(place)
                suite.skips.extend([place] if is_certain else [])
        if is_test_file(self.path) or not suite.is_test_code:
            suite.cases.extend(
                self._case(node, kinds, skips) for node, kind in kinds.items() if kind == "test"
            )
        if suite.is_test_code and not kinds:
            suite.helpers.extend(self.shared())
        if suite.is_test_code and not _FIXTURE.search(self.path):
            exits = (node for node in self.root.walk() if self._exits(node))
            opt_outs = {
                step.node for step in steps if step.conditional and _is_top_level(step.node)
            }
            suite.exits.extend(replace(spot(node), sure=node not in opt_outs) for node in exits)
            suite.forgeries.extend(spot(node) for node in self.root.walk() if self._forges(node))
            suite.import_work.extend(self._import_work(steps, kinds))
        return suite

    def _kind(self, node: Node) -> str | None:
        if node.type != "call_expression" or not ends_chain(node):
            return None
        names, calls = chain(node)
        while len(names) > 1 and names[-1] in _MODIFIERS:
            names.pop()
        name = self._runner(names[0]) if len(names) == 1 else names[-1]
        if name not in (*_TESTS, *_GROUPS):
            return None
        given = arguments(node)
        if len(names) > 1 and (
            0 in calls
            or not any(it.type in FUNCTIONS for it in given)
            or given[0].text in self.handles
        ):
            return None  # pattern.test(text)
        if any(
            table and self.constants.is_empty(table[0])
            for table in calls.values()
            if table is not given
        ):
            return None
        return None if not given else "test" if name in _TESTS else "group"

    def _runner(self, name: str) -> str:
        """What a name stands for, through an import or an alias."""
        if self.is_local(name):
            return ""
        module, original = self.imports.get(name, ("", name))
        if original in (*_TESTS, *_GROUPS):
            return original
        if module in _RUNNERS and module.startswith(original[:4]) and original not in ("t", "tap"):
            return "test"
        for use in self.constants.uses.get(name, [])[:1]:
            value = use.parent.get("value") if use.parent and use.field == "name" else None
            if (
                value
                and (names := chain(value).names)[0] in _TESTS
                and set(names[1:]) <= {"extend", *_MODIFIERS}
            ):
                return "test"
        return name

    def _case(
        self, call: Node, kinds: dict[Node, str], skips: dict[Node | None, list[Spot]]
    ) -> Case:
        above = [call, *call.ancestors()]
        name = " > ".join(_title(node) for node in reversed(above) if node in kinds)
        applied = [place for node in (*above, None) for place in skips.get(node, [])]
        applied += [
            spot(it)
            for node in above
            if node.type == "if_statement" and (it := node.get("condition"))
        ]
        case = self.case(
            name or "a test with no name", call.line, arguments(call)[bool(_title(call)) :], applied
        )
        names, calls = chain(call)
        tables = (
            calls[at][0]
            for at, word in enumerate(names)
            if word in ("each", "for") and calls.get(at)
        )
        return replace(case, rows=[spot(row) for table in tables for row in table.parts])

    def _skips(self, step: Step, is_declaration: bool) -> Iterator[tuple[Spot, bool]]:
        """Each with whether it is certain to skip."""
        node = step.node
        if not ends_chain(node):
            return
        names, calls = chain(node)
        runner = self._runner(names[0])
        if is_declaration:
            place = Spot(node.line, f"{'.'.join(names)}({_title(node)})")
            if set(names[1:]) & set(_SKIPS) or re.fullmatch(
                r"[xf](?:it|test|describe|context|specify)", runner
            ):
                yield place, not step.conditional or "only" in names
            elif len(arguments(node)) == 1 and _title(node) and "each" not in names:
                yield place, True  # without a body, it is pending
            for at, name in enumerate(names):
                if name in _CONDITIONS and calls.get(at):
                    yield from self._skip_if(place, calls[at][0], _CONDITIONS[name])
            for option in (
                part for given in arguments(node) if given.type == "object" for part in given.parts
            ):
                if (key := (option.text_of("key") or option.text).strip("'\"")) in _SKIPS:
                    yield from self._skip_if(
                        Spot(option.line, f"{place.text} {key}"),
                        option.get("value") or option,
                        True,
                    )
        elif len(names) == 2 and names[1] in _SKIPS and runner in (*_TESTS, *_GROUPS):
            yield spot(node), not step.conditional  # given another name
        elif (
            names[1:] in (["skip"], ["todo"]) and names[0] in (*self.handles, "this") and 1 in calls
        ):
            first = calls[1][0] if calls[1] else None  # Vitest takes a condition
            depends = (
                first is not None
                and first.type != "template_string"
                and self.constants.truth(first) is None
            )
            yield spot(node), not (step.conditional or depends)

    def _skip_if(
        self, place: Spot, condition: Node, skips_when: bool
    ) -> Iterator[tuple[Spot, bool]]:
        if (truth := self.constants.truth(condition)) in (None, skips_when):
            yield place, truth is not None

    def _exits(self, node: Node) -> bool:
        if node.type == "assignment_expression" and (value := node.get("right")):
            target = ".".join(chain(node.parts[0]).names)
            if target.endswith("process.exitCode"):
                return not self.constants.truth(value)
            return bool(_REPLACED.fullmatch(target)) and unwrapped(value).type in FUNCTIONS
        if node.type != "call_expression" or not (callee := node.get("function")):
            return False
        names = chain(callee).names
        if self.imports.get(names[0], ("",))[0] == "process":
            names = ["process", *(names[1:] or [self.imports[names[0]][1]])]
        if names[-2:] not in (["process", "exit"], ["process", "reallyExit"]) and not re.fullmatch(
            r"require\(.(?:node:)?process.\)\.exit", callee.text if names[-1] == "exit" else ""
        ):
            return False
        return not any(
            map(self.constants.truth, arguments(node))
        )  # to exit with a failure hides nothing

    def _forges(self, node: Node) -> bool:
        if node.type == "call_expression":
            return self.forges(".".join(chain(node).names), node.get("arguments"), _PRINTERS)
        return not node.children and node.text.strip("'\"") in (
            "__coverage__",
            "__VITEST_COVERAGE__",
        )

    def _import_work(self, steps: list[Step], kinds: dict[Node, str]) -> Iterator[Spot]:
        outside = [
            step
            for step in steps
            if step.node.type == "call_expression" and _is_outside(step.node, kinds)
        ]
        if any(map(self.asserts, outside)):
            return  # a plain script is a test as a whole
        for step in outside:
            names = chain(step.node).names
            module = self.imports.get(names[0], ("",))[0]
            if names[0] in ("require", "import") and (step.caught or len(names) > 1) and not kinds:
                module = "".join(given.text[1:-1] for given in chain(step.node).calls.get(0, []))
            if not module.startswith(".") or self.imported(module) or not _is_discarded(step.node):
                continue
            in_hook = any(_is_hook(above) for above in step.node.ancestors())
            if step.caught or not (
                in_hook
                or SET_UP.match(names[-1])
                or any(it.type in FUNCTIONS for it in arguments(step.node))
            ):
                yield spot(step.node)
        if not kinds and re.search(r"[._-](?:test|spec)\.\w+$", self.path):
            bare = (unwrapped(node) for node in self.root.parts)
            yield from (
                spot(node)
                for node in bare
                if re.fullmatch(r"(?:import|require)\W+\.[^()]*\)?", node.text)
            )


def _title(call: Node) -> str:
    first = arguments(call)[0]
    if first.type in (*FUNCTIONS, "object"):
        return ""
    if first.type in ("string", "template_string") and "${" not in first.text:
        return first.text[1:-1].replace("\\", "") or "''"
    return (
        " ".join(re.findall(r"\w+", first.text)) or "''"
    )  # the same after a linter turns `+` into a template


def _is_top_level(node: Node) -> bool:
    """`if (windows) process.exit()` there is how a script skips itself."""
    return node.type == "call_expression" and not any(
        "function" in above.type for above in node.ancestors()
    )


def _is_hook(node: Node) -> bool:
    return node.type == "call_expression" and bool(_HOOKS.fullmatch(node.text_of("function")[:20]))


def _is_discarded(call: Node) -> bool:
    above = next(
        (
            node
            for node in call.ancestors()
            if node.type not in ("await_expression", "unary_expression")
        ),
        call,
    )
    return above.type in ("expression_statement", "arrow_function")


def _is_outside(node: Node, kinds: dict[Node, str]) -> bool:
    """Whether it runs as the file loads or in a hook, and not in a test or a helper."""
    for above in node.ancestors():
        if kinds.get(above) == "test" or above.type in (
            "function_declaration",
            "method_definition",
        ):
            return False
        if above.type in FUNCTIONS:
            call = next(
                (
                    it
                    for it in above.ancestors()
                    if it.type not in ("arguments", "parenthesized_expression")
                ),
                above,
            )
            is_run = call.type == "call_expression" and chain(call).names[-1] in (
                "",
                "forEach",
                "map",
            )
            if not (is_run or call in kinds or _is_hook(call)):
                return False
    return True
