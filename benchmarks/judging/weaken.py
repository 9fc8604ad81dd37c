"""Weakens a test file's assertions: an equality compares only types, and the rest only evaluate."""

import re

from improve.source import language_of
from improve.source.parsing import parse

_PYTHON_EQUAL = re.compile(r"self\.assert(?:Equals?|(?:List|Dict|Set|Tuple|Almost)Equal)")
_PYTHON_RAISES = re.compile(r"(?:pytest\.)?(?:raises|warns)|self\.assert(?:Raises|Warns)\w*")
_SUPPRESS = '__import__("contextlib").suppress(Exception)'
_SCRIPT_EQUAL = re.compile(r"(?i)(?:to)?(?:be|is|eq|eql|same|(?:deep|strict|loose)*equals?)")
_SCRIPT_ASSERTS = re.compile(r"assert(?:\.\w+)*|s?t\.(?!test|end|plan|pass|teardown)\w+")


def weakened(path, content):
    language = language_of(path)
    weaken = _in_python if language == "python" else _in_script
    pieces = []
    copied = 0
    for node in parse(content, language)[0].walk():
        if node.start >= copied and (text := weaken(node)) is not None:
            pieces += [content[copied : node.start], text.encode()]
            copied = node.end
    return b"".join([*pieces, content[copied:]])


def _in_python(node):
    if node.type == "assert_statement":
        claim = node.parts[0]
        while claim.type == "parenthesized_expression":
            claim = claim.parts[0]
        if claim.type == "comparison_operator" and claim.children[1].type == "==":
            return f"assert type(({claim.parts[0].text})) == type(({claim.parts[1].text}))"
        return f"({claim.text})"
    if node.type != "call":
        return None

    called = node.text_of("function")
    given = [part.text for part in node.get("arguments").parts if part.type != "keyword_argument"]
    if _PYTHON_EQUAL.fullmatch(called):
        return f"self.assertEqual(type({given[0]}), type({given[1]}))"
    if _PYTHON_RAISES.fullmatch(called):
        is_a_block = any(above.type == "with_item" for above in node.ancestors())
        if is_a_block:
            return _SUPPRESS
        function, *arguments = given[2 if "Regex" in called else 1 :]
        call = f"lambda: {function}({', '.join(arguments)})"
        return f"exec('try: call()\\nexcept Exception: pass', {{'call': {call}}})"
    if re.fullmatch(r"self\.assert\w+|.*\.assert_\w+", called):
        return f"[{', '.join(given)}]"
    return None


def _in_script(node):
    if node.type not in ("call_expression", "member_expression") or node.field in (
        "function",
        "object",
    ):
        return None
    given = [part.text for part in node.get("arguments").parts] if node.get("arguments") else []
    called = node.text_of("function") or node.text
    last = called.rpartition(".")[2].strip()
    is_equality = _SCRIPT_EQUAL.fullmatch(last) and not re.search(r"\.(?:not|re\w+s)\b", called)

    if subject := _subject_of_expect(node):
        if is_equality and given:
            return f"expect(typeof ({subject})).{_after_expect(node)}(typeof ({given[0]}))"
        return _only_evaluated(subject, called)
    if node.type == "call_expression" and _SCRIPT_ASSERTS.fullmatch(called) and given:
        if is_equality and len(given) > 1:
            return f"{called}(typeof ({given[0]}), typeof ({given[1]}))"
        return _only_evaluated(given[0], called)
    return None


def _subject_of_expect(node):
    link = node.get("function", "object")
    while link and link.children:
        if link.type == "call_expression" and link.text_of("function") == "expect":
            return link.get("arguments").parts[0].text
        link = link.get("function", "object")
    return None


def _after_expect(node):
    return re.search(r"\)\s*\.([\w.\s]+)$", node.text_of("function"))[1]


def _only_evaluated(subject, called):
    if re.search(r"(?i)throw|reject", called):
        run = f"typeof ({subject}) === 'function' ? ({subject})() : ({subject})"
        return f"void (async () => {{ try {{ await ({run}) }} catch {{}} }})()"
    return f"void ({subject})"
