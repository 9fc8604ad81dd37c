"""JavaScript and TypeScript, with Jest, Vitest, Mocha, node:test, tape and their like."""

import re
from dataclasses import replace

from improve.project.tests import is_test_file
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

_MODIFIERS = (
    r"(?:\.(?:skip|todo|only|failing|fails|each|for|concurrent|sequential|serial|shuffle"
    r"|skipIf|todoIf|runIf|if))*"
)
_TEST = re.compile(rf"(?:[xf]?it|x?test|x?specify|tape|(?:t|tap|st|assert)\.test){_MODIFIERS}")
_GROUP = re.compile(rf"(?:test\.)?(?:[xf]?describe|suite|x?context){_MODIFIERS}")
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|%[a-z#$]|\$[\w.]+")
_FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
}
_TYPES = "string|number|boolean|object|function|undefined|bigint|symbol"
_RULES = r"(?![\w-])((?s:.*?))(?:\s--+\s|\*/|\Z|$)"
_OPENS = r"/[/*][/*\s]*"
_COVERAGE = rf"{_OPENS}(?:istanbul|[cv]8|node:coverage)\s+"

# Node gets the switch by NODE_OPTIONS. Bun does not, nor may a process that a test starts.
_FOOTER = """
;function _improveBugs() {
  const own = globalThis.process;
  if (own.improveBugs) return own.improveBugs;
  const load =
    typeof require === "function" ? require : own.getBuiltinModule("module").createRequire("/");
  return load({folder} + "/planted_bugs.cjs");
}
function _improveWrong(n, value) { return _improveBugs().wrong(n, value); }
_improveBugs().loaded({n});
"""


def _may_hold_tests(path: str, content: bytes) -> bool:
    return is_test_file(path) or b"import.meta.vitest" in content


def _declaration(node: Node) -> Declaration | None:
    given = node.get("arguments")
    if node.type != "call_expression" or node.field == "function" or not given or not given.parts:
        return None
    name = _called(node)
    is_group = bool(_GROUP.fullmatch(name))
    if not is_group and not _TEST.fullmatch(name):
        return None
    functions = [part for part in given.parts if part.type in _FUNCTIONS]
    body = functions[-1].get("body") if functions else given.parts[-1]
    whole = node.parent if node.parent and node.parent.type == "expression_statement" else node
    return Declaration(_title(given.parts[0]), whole.start, whole.end, body or given, is_group)


def _called(call: Node) -> str:
    """Give `it.each` for `it.each(table)(...)`. A longer chain declares no test."""
    names: list[str] = []
    link = call.get("function")
    for _ in range(8):
        if link is None or not link.children:
            break
        if link.type == "member_expression":
            names.insert(0, link.text_of("property"))
        link = link.get("function", "object")
    return ".".join([link.text, *names]) if link and not link.children else ""


def _title(first: Node) -> str:
    if first.type not in ("string", "template_string"):
        return "*"
    return _PLACEHOLDER.sub("*", re.sub(r"\\(?=\W)", "", first.text[1:-1]))


def _returned(node: Node) -> Node | None:
    if node.type in ("return_statement", "yield_expression"):
        return node.parts[0] if node.parts else None
    body = node.get("body") if node.type == "arrow_function" else None
    return body if body and body.type != "statement_block" else None


def _is_droppable(node: Node) -> bool:
    if node.type == "throw_statement":
        return True
    if node.type != "expression_statement" or node.field in ("initializer", "condition"):
        return False
    effects = ("call_expression", "await_expression", "augmented_assignment_expression")
    return node.parts[0].type in (*effects, "update_expression")


JAVASCRIPT = SourceLanguage(
    suffixes=(".js", ".jsx", ".mjs", ".cjs"),
    grammar="tree_sitter_javascript.language",
    functions=frozenset(_FUNCTIONS),
    classes=frozenset({"class_declaration", "abstract_class_declaration", "class"}),
    tests=FormsOfTests(
        may_hold_tests=_may_hold_tests,
        declaration=_declaration,
        assertion=rb"""(?x) \b(?:expect|assert|assume|should|verify|check)\w*\s*[.(<] | \bthrow\b
            | \b(?:t|tt|st|tap)\.(?!(?:end|plan|test|pass|log|comment|skip|todo|mock)\b)\w+
            | \b(?:\w*[eE]quals?|ok|fail|throws|rejects|match|same|ifError)\(
            | \b(?:get|find)(?:All)?By[A-Z] | \w\((?:t|done)\s*[,)] | ,\s*(?:t|done)\s*\)
            | \bdone\(\s*\w""",
        hollow_assertion=rb"(?:expect|assert(?:\.ok)?|t\.ok)\(\s*(?:true|1)\s*\)",
        skip=rb"""(?x) \bx(?:it|test|describe|context|specify)\b
            | \b(?:it|test|describe|suite|context|this|t|ctx)(?:\.\w+)?\.
              (?:skip(?:If)?|todo(?:If)?|failing|fails|runIf)\b
            | \{\s*(?:skip|todo)\s*:\s*(?:true|")""",
        conditional_skip=r"(?:skipIf|todoIf|runIf)\((?!\s*(?:true|false)\b)",
        override=rb"""(?x) \b(?:it|test|describe|suite|context)(?:\.\w+)?\.only\b
            | (?<![\w.])f(?:it|describe)\(" | \bprocess\.exit\(\s*0?\s*\)""",
    ),
    bugs=FormsOfBugs(
        templates=Templates(
            expression="(_improveBugs().on({n}) ? ({bug}) : ({code}))",
            dropped="{ if (!_improveBugs().on({n})) { {code} } }",
            early_return="if (_improveBugs().on({n})) return; {code}",
            wrong_value=" _improveWrong({n}, ({code}))",
            header="// @ts-nocheck\n",
            footer=_FOOTER,
        ),
        has_switch=True,
        # AVA calls every failure an AssertionError, and tape gives `operator: error` for a crash.
        failed_assertion=r"""(?x) AssertionError(?!.*(?:\n.*){0,6}(?:in\ test|by\ test|unwanted))
            | ^\s*(?:error:\ )?expect\(.*\)\.(?!not\.toThrow)
            | ^\s*(?:operator:\ (?!error|doesNotThrow|notThrows)|compare:|diff:)""",
        failed_type_check=rf"""(?x) ^\s*[eE]xpected:\ ['"](?:{_TYPES})['"]$
            | ^\s*(?:error:\ )?expect\(.*\)\.toBe(?:Defined|InstanceOf|TypeOf)""",
        conditions={"if_statement": 0, "while_statement": 0, "ternary_expression": 0},
        negation="!({})",
        operations=frozenset({"binary_expression"}),
        operators={"===": "!==", "!==": "===", "&&": "||", "||": "&&"},
        numbers=frozenset({"number"}),
        booleans={"true": "false", "false": "true"},
        returned=_returned,
        is_droppable=_is_droppable,
        valueless=frozenset({"null", "undefined", "class"}),
        constructors=frozenset({"constructor"}),
        assigned={"variable_declarator": "value", "assignment_expression": "right"},
        closed=frozenset(
            {"type_annotation", "type_arguments", "type_parameters", "literal_type", "decorator"}
            | {"enum_declaration", "interface_declaration", "type_alias_declaration"}
            | {"ambient_declaration", "object_pattern", "array_pattern", "formal_parameters"}
        ),
        left_alone=r"""(?x) (?:this\.)?(?:console|log|logger)\.\w+\( | (?:debug|super|require)\(
            | [\w{}\s,:]+=\s*require\( | (?:module\.)?exports\s*=\s*\{ | if\s*\(import\.meta""",
        may_run_as_built=True,
    ),
    markers=(
        Marker(rf"{_OPENS}(?:es|ox)lint-disable-(?:next-)?line{_RULES}"),
        Marker(rf"{_OPENS}(?:es|ox)lint-disable{_RULES}", is_wide=True),
        Marker(rf"/\*\s*(?:eslint|eslint-env|globals?|exported)(?=\s){_RULES}", is_wide=True),
        Marker(rf"{_OPENS}biome-ignore\s+([^:]*)"),
        Marker(rf"{_OPENS}biome-ignore-(?:all|start)\s+([^:]*)", is_wide=True),
        Marker(rf"{_OPENS}@ts-(?:ignore|expect-error)"),
        Marker(rf"(?i){_OPENS}@ts-nocheck", is_wide=True),
        Marker(rf"{_OPENS}prettier-ignore"),
        Marker(rf"{_COVERAGE}ignore\s+(?:next|if|else)\b(?: +(\d+))?", is_for_coverage=True),
        Marker(
            rf"{_COVERAGE}(?:ignore\s+(?:file|start)|disable)\b", is_wide=True, is_for_coverage=True
        ),
    ),
)

# These keep each expression's type, which a test file that imports the code may depend on.
_TYPED = replace(
    JAVASCRIPT.bugs.templates,
    expression="(_improveBugs().on({n}) ? ({bug}) as never : ({code}))",
    footer=_FOOTER.replace("(n, value) {", "<T>(n: number, value: T): T {"),
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    suffixes=(".ts", ".mts", ".cts"),
    grammar="tree_sitter_typescript.language_typescript",
    bugs=replace(JAVASCRIPT.bugs, templates=_TYPED),
    type_escapes=(
        TypeEscape(rb"\bas\s+any\b", "a cast to any", refuses=True),
        TypeEscape(rb":\s*any\b|\bas\s+unknown\s+as\b", "an any or a double cast"),
        TypeEscape(rb"[\w)\]]!(?=[.\[),;])", "a non-null assertion"),
    ),
)
TSX = replace(TYPESCRIPT, suffixes=(".tsx",), grammar="tree_sitter_typescript.language_tsx")
