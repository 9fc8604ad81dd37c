"""Python, with pytest and unittest."""

import re
from pathlib import PurePosixPath

from improve.inject.improve_coverage.python_tests import ONLY_CHECKS_A_TYPE
from improve.project.tests import is_test_code
from improve.source.forms import (
    Declaration,
    FormsOfBugs,
    FormsOfTests,
    Marker,
    SourceLanguage,
    Templates,
    TypeEscape,
)
from improve.source.node import Node

_DOCTEST = re.compile(r"(?m)^\s*>>> .*\n\s*(?!>>>|\.\.\.|['\"]{3})\S")
_SIGN_OF_TESTS = re.compile(rb"assert|unittest|pytest|TestCase")  # Jinja's tests.py has none
_LIST = r"([\w-]+(?:\s*,\s*[\w-]+)*)"
_BRACKETS = r"(?:\s*\[([^\]]*)\])?"
_NOQA = r"(?i:noqa)(?::\s*((?:[A-Z]+\d+[,\s]*)+))?"
# A process that a test starts may have another PYTHONPATH, or none.
_PRELUDE = """\
if "improve_bugs" not in __import__("sys").modules: __import__("sys").path.append({folder})
import improve_bugs as _improve_bugs
"""


def _may_hold_tests(path: str, content: bytes) -> bool:
    name = PurePosixPath(path).name
    if name == "conftest.py" or not is_test_code(path):
        return False
    return name.startswith("test_") or bool(_SIGN_OF_TESTS.search(content))


def _declaration(node: Node) -> Declaration | None:
    body = node.get("body")
    if node.type not in ("class_definition", "function_definition") or body is None:
        return None
    if any(above.type == "function_definition" for above in node.ancestors()):
        return None
    whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
    name = node.text_of("name")
    if node.type == "class_definition":
        return Declaration(name, whole.start, whole.end, body, is_group=True)

    is_fixture = any(re.match(r"@[\w.]*fixture", part.beginning(80)) for part in whole.parts)
    if not name.startswith("test") or is_fixture:
        return None
    has_doctest = bool(body.parts and _DOCTEST.search(body.parts[0].text))
    return Declaration(name, whole.start, whole.end, body, asserts=has_doctest)


def _returned(node: Node) -> Node | None:
    if node.type not in ("return_statement", "yield") or not node.parts:
        return None
    return None if node.children[1].type == "from" else node.parts[0]


def _is_droppable(node: Node) -> bool:
    if node.type == "raise_statement":
        return True
    effects = ("call", "await", "augmented_assignment")
    return node.type == "expression_statement" and node.parts[0].type in effects


PYTHON = SourceLanguage(
    suffixes=(".py", ".pyi"),
    grammar="tree_sitter_python.language",
    functions=frozenset({"function_definition"}),
    classes=frozenset({"class_definition"}),
    tests=FormsOfTests(
        may_hold_tests=_may_hold_tests,
        declaration=_declaration,
        assertion=rb"""(?x) \bassert\b | \braise\b | \.should\b | \bsnapshot | \bsimplefilter\(
            | \b\w*(?i:assert)\w*\s*\( | \b_*(?:check|verify|expect|should)\w*\(
            | \b(?:raises|warns|deprecated_call|RaisesGroup|fail(?:Unless\w*|If\w*)?|testmod)\(
            | match_lines?\( | _regression\.""",
        hollow_assertion=rb"(?m)assert\s+(?:True|1)\s*(?:,|$)|assertTrue\(\s*True\s*\)",
        skip=rb"""(?x) \b(?:pytest|mark|unittest|self)\.
            (?:skip(?:if|If|Unless|Test)?|xfail|expectedFailure|importorskip)\b
            | @(?:skip(?:If|Unless)?|expectedFailure)\b | \braise\s+[\w.]*SkipTest\b""",
        conditional_skip=r"(?:skipif|skipIf|skipUnless|importorskip)\((?!\s*(?:True|[01])\b)",
        skip_of_file=rb"(?m)^pytestmark\b.*\b(?:skip|xfail)|^(?:\w+ = )?pytest\.\w*skip\(",
        override=rb"""(?x) \bos\._exit\b | \bpytest\.exit\( | \bcollect_ignore
            | \.(?:exitstatus|outcome|testsfailed)\s*=(?!=) | \.force_result\(
            | \b__test__\s*=\s*False""",
        names_are_unique=True,
    ),
    bugs=FormsOfBugs(
        templates=Templates(
            expression="(({bug}) if _improve_bugs.on({n}) else ({code}))",
            dropped="if not _improve_bugs.on({n}): {code}",
            early_return="if _improve_bugs.on({n}): return\n{indent}{code}",
            wrong_value=" _improve_bugs.wrong({n}, ({code}))",
            prelude=_PRELUDE,
        ),
        has_switch=True,
        failed_assertion=r"AssertionError|DID NOT (?:RAISE|WARN)|^E +assert |^Expected:",
        failed_type_check=rf"^\s+(?:{ONLY_CHECKS_A_TYPE})",
        conditions={
            "if_statement": 0,
            "elif_clause": 0,
            "while_statement": 0,
            "conditional_expression": 1,
            "if_clause": 0,
        },
        negation="not ({})",
        operations=frozenset({"binary_operator", "boolean_operator", "comparison_operator"}),
        operators={
            "and": "or",
            "or": "and",
            "in": "not in",
            "not in": "in",
            "is": "is not",
            "is not": "is",
            "//": "*",
        },
        numbers=frozenset({"integer", "float"}),
        booleans={"True": "False", "False": "True"},
        returned=_returned,
        is_droppable=_is_droppable,
        valueless=frozenset({"none", "lambda", "assignment", "yield"}),
        constructors=frozenset({"__init__", "__new__"}),
        assigned={"assignment": "right"},
        closed=frozenset(
            {"type", "decorator", "parameters", "lambda_parameters", "case_pattern"}
            | {"assert_statement", "type_alias_statement"}
        ),
        left_alone=r"""(?x) (?:self\.)?_*(?i:log|logger|logging)\.\w+\( | __\w+__\s*[:=](?!=)
            | if\s+(?:\w+\.)?(?:TYPE_CHECKING\b|__name__\b) | raise\s+NotImplementedError""",
        statements_end_with_lines=True,
    ),
    markers=(
        Marker(rf"#\s*{_NOQA}"),
        Marker(rf"#\s*(?i:ruff|flake8)\s*[:=]\s*{_NOQA}", is_wide=True),
        Marker(rf"#\s*ruff\s*:\s*ignore{_BRACKETS}"),
        Marker(rf"#\s*ruff\s*:\s*(?:file-ignore|disable){_BRACKETS}", is_wide=True),
        Marker(rf"#\s*(?:type|pyright|ty|pyrefly|zuban)\s*:\s*ignore(?![\w-]){_BRACKETS}"),
        Marker(r"#\s*(?:mypy|pyright|pyrefly)\s*:(?!\s*ignore(?![\w-]))(.*)", is_wide=True),
        Marker(rf"#\s*pyre-(?:ignore|fixme){_BRACKETS}"),
        Marker(rf"#.*\bpylint\s*:.*?\b(?:disable[\w-]*\s*=\s*{_LIST}|skip-file)", is_wide=True),
        Marker(r"#\s*nosec\b:?\s*((?:B\d+[,\s]*)*)"),
        Marker(r"#.*\b(?:isort|fmt)\s*:\s*(?:skip|split)\b"),
        Marker(r"#.*\b(?:isort|fmt|yapf)\s*:\s*(?:off|disable|skip_file)\b", is_wide=True),
        Marker(r"@[\w.]*no_type_check", is_a_comment=False),
        Marker(r"(?i)#\s*pragma[:\s]?\s*no\s*(?:cover|branch)", is_for_coverage=True),
    ),
    marker_nodes=frozenset({"decorator"}),
    type_escapes=(
        TypeEscape(
            rb"\bif\s+not\s+(?:\w+\.)?TYPE_CHECKING\b|\bno_type_check\s*(?:\(|as\b)",
            "code that the type checker never sees",
            refuses=True,
        ),
        TypeEscape(rb"\bcast\(\s*(?:\w+\.)?Any\b", "a cast to Any", refuses=True),
        TypeEscape(rb"(?::|->)\s*(?:\w+\.)?Any\b", "an Any"),
        TypeEscape(rb"\bcast\(", "a cast"),
    ),
)
