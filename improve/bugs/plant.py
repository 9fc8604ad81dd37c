"""Writes bugs into a file's text."""

import json
from collections.abc import Mapping

from improve.bugs.find import Bug
from improve.source import SOURCE_LANGUAGES, language_of
from improve.source.forms import FormsOfBugs, Templates
from improve.source.node import Node
from improve.source.parsing import first_error, parse
from improve.text import decode


def forms_for(path: str) -> FormsOfBugs:
    return SOURCE_LANGUAGES[language_of(path) or ""].bugs


def with_bugs(path: str, content: bytes, bugs: Mapping[int, Bug], folder: str = "") -> bytes:
    """Plant bugs, by their numbers. Only a language with a switch, in `folder`, takes several."""
    templates = forms_for(path).templates
    # Each edit is an offset, its rank among those at that offset, the text, and the bytes replaced.
    edits: list[tuple[int, int, str, int]] = []
    outermost_first = sorted(bugs, key=lambda number: _nesting(bugs[number]))
    for depth, number in enumerate(outermost_first, 1):
        bug = bugs[number]
        indent = content[content.rfind(b"\n", 0, bug.start) + 1 : bug.start]
        template = _template(bug, templates).replace("{n}", str(number))
        before, keeps_the_code, after = template.partition("{code}")
        before = before.replace("{indent}", decode(indent)).replace("{bug}", bug.replacement)
        edits.append((bug.start, depth, before, 0 if keeps_the_code else bug.end - bug.start))
        edits.append((bug.end, -depth, after, 0))

    pieces = []
    copied = 0
    for offset, _, text, replaced in sorted(edits):
        pieces += [content[copied:offset], text.encode()]
        copied = offset + replaced
    literal = json.dumps(folder, ensure_ascii=False)
    footer = templates.footer.replace("{n}", str(min(bugs))).replace("{folder}", literal)
    planted = b"".join([*pieces, content[copied:], footer.encode()])
    return with_header(path, planted, templates.prelude.replace("{folder}", literal))


def that_parse(path: str, content: bytes, bugs: Mapping[int, Bug]) -> dict[int, Bug]:
    """Leave out any bug that would break the file, and with it every test."""

    def parses(some: Mapping[int, Bug]) -> bool:
        return first_error(with_bugs(path, content, some), language_of(path) or "") is None

    if parses(bugs):
        return dict(bugs)
    return {number: bug for number, bug in bugs.items() if parses({number: bug})}


def with_header(path: str, content: bytes, code: str) -> bytes:
    """Put the language's header after the opening comments, and `code` after the directives."""
    root, _ = parse(content, language_of(path) or "")
    statements = [node for node in root.parts if node.type != "hash_bang_line"]
    others = [node for node in statements if not _is_a_directive(node)]
    first = statements[0].start if statements else len(content)
    after_directives = others[0].start if others else len(content)
    header = forms_for(path).templates.header
    pieces = content[:first], content[first:after_directives], content[after_directives:]
    return pieces[0] + header.encode() + pieces[1] + code.encode() + pieces[2]


def _is_a_directive(statement: Node) -> bool:
    return statement.is_bare_string or statement.type == "future_import_statement"


def _nesting(bug: Bug) -> tuple[int, int, bool]:
    return bug.start, -bug.end, bug.kind != "body"


def _template(bug: Bug, templates: Templates) -> str:
    if bug.replacement:
        return templates.expression
    if bug.kind == "body":
        return templates.early_return
    return templates.dropped if bug.kind == "statement" else templates.wrong_value
