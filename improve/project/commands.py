"""Splits shell text into simple commands, with tree-sitter's grammar for bash.

No text is refused. The grammar says what is a word, a string, a comment or an operator. Its
grouping of those into commands is not used, because it sometimes joins two lines, and says little
after a syntax error.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_DEPTH = 20  # of subshells and of substitutions; deeper ones count as part of the one around
_MOST_PIPES = 1000

_OPERATORS = {";", "&", "&&", "||", "|", "|&", ";;", ";&", ";;&"}
_REDIRECTS = {"<", ">", ">>", ">|", "<&", ">&", "&>", "&>>", "<<", "<<-", "<<<"}
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}"}
# The grammar's names for its nodes.
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_NEVER_SPLIT = {*_SUBSTITUTIONS, "string", "expansion", "arithmetic_expansion", "array"}
_NOT_COMMANDS = {"comment", "heredoc_body", "heredoc_end", ">&-", "<&-"}

# What the grammar gets wrong, each with text of the same length that it reads in its place.
_STAND_INS = (
    (r"[^\x01-\x7f]", "_"),  # its scanner passes characters to C's `isdigit`, which can crash
    (r"\\[^\w'\n]", "__"),  # it takes an escaped space for a blank
    (r"(?<! )[*?]|[*?](?! )", "_"),  # it loses its place in a `case` pattern such as *' '*
    (r"""<<(?=[- ]*['"]?\w+['"]?[;|&>)])""", ">>"),  # it takes the `;` of `<<END;` for a letter
)

_Role = Literal["word", "operator", "redirect", "bracket", "other"]


@dataclass
class SimpleCommand:
    """A program with its arguments, and the assignments before it."""

    # Without quotes and redirections. Variables and `$(...)` stay as they were typed.
    words: list[str] = field(default_factory=list)
    stdin: str | None = None  # the file after `<`
    operator: str = ""  # what follows it, such as `&&`, `|` or a newline
    substitutions: list["Script"] = field(default_factory=list)  # each `$(...)` in it
    typed: list[str] = field(default_factory=list, compare=False)  # the words, as shell text
    spans: list[tuple[int, int]] = field(default_factory=list, compare=False)  # of the words


# A list within the list is a subshell, whose `cd` ends with it.
Script = list["SimpleCommand | Script"]


def parse(text: str) -> Script:
    """Read shell text. Keywords such as `if` and `done` are left out, and every branch is kept."""
    from tree_sitter import Parser

    tree = Parser(_grammar()).parse(_for_the_grammar(text))
    return _ScriptBuilder(text, depth=0).build([tree.root_node])


def commands_in(text: str, *, substitutions: bool = True) -> list[SimpleCommand]:
    """List the commands of shell text in the order in which they start."""
    return list(_flatten(parse(text), substitutions))


def is_assignment(word: str) -> bool:
    return bool(re.match(r"[A-Za-z_]\w*=", word))


def _flatten(script: Script, substitutions: bool) -> Iterator[SimpleCommand]:
    for item in script:
        if isinstance(item, list):
            yield from _flatten(item, substitutions)
            continue
        if substitutions:
            for inner in item.substitutions:
                yield from _flatten(inner, substitutions)
        if item.words:
            yield item


@cache
def _grammar() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _for_the_grammar(text: str) -> bytes:
    """Make a copy that is safe to parse. Each character stays at its offset."""
    plain = text
    for misread, stand_in in _STAND_INS:
        plain = re.sub(misread, stand_in, plain)
    # Parsing time grows with the square of a pipeline's length, so it sees `&` for later pipes.
    *early, late = plain.split("|", _MOST_PIPES)
    return "|".join([*early, late.replace("|", "&")]).encode()


@dataclass
class _Word:
    start: int
    end: int
    value: str = ""


class _ScriptBuilder:
    """Collects the tokens of a whole text, or of one substitution, into a script."""

    def __init__(self, text: str, depth: int) -> None:
        self._text = text
        self._depth = depth
        self._open: list[Script] = [[]]  # the script, then each subshell that has not been closed
        self._command = SimpleCommand()
        self._previous = SimpleCommand()
        self._word: _Word | None = None
        self._redirect = ""  # the sign whose target is the next word
        self._delimiters: list[str] = []  # of the here-documents that start on the next line
        self._documents_end = 0

    def build(self, nodes: list["Node"]) -> Script:
        position = nodes[0].start_byte if nodes else 0
        for role, node in _tokens(nodes):
            typed = self._text[node.start_byte : node.end_byte]
            # The grammar counts the blanks before some tokens as a part of them.
            start = node.end_byte - len(typed.lstrip(" \t\r\n"))
            self._take_blanks(position, start)
            if start < self._documents_end:
                if node.type == "heredoc_body":
                    self._read_substitutions(node)
            elif start < node.end_byte:
                self._take(role, node, start)
            position = node.end_byte
        self._end_command()
        return self._open[0]

    def _take_blanks(self, start: int, end: int) -> None:
        blanks = self._text[start:end].replace("\\\n", "")
        if "\n" in blanks:
            self._end_command()
            self._previous.operator = self._previous.operator or "\n"
            self._skip_documents(start)
        elif blanks:
            self._end_word()

    def _skip_documents(self, position: int) -> None:
        """Find the end of the here-documents that follow this line. Their text is not commands."""
        while self._delimiters:
            last_line = re.compile(rf"\n[ \t]*{re.escape(self._delimiters.pop(0))}\r?$", re.M)
            found = last_line.search(self._text, position)
            position = found.end() if found else len(self._text)
            self._documents_end = position

    def _take(self, role: _Role, node: "Node", start: int) -> None:
        typed = self._text[start : node.end_byte]
        if role == "word":
            self._word = self._word or _Word(start, start)
            self._word.end = node.end_byte
            self._word.value += _unquoted(self._text, node, start)
            self._read_substitutions(node)
        elif role == "operator":
            self._end_command()
            self._previous.operator = typed
        elif role == "bracket":
            self._end_command()
            self._take_bracket(typed)
        elif role == "redirect":
            self._drop_descriptor()
            self._end_word()
            self._redirect = typed
        else:
            self._drop_descriptor()
            self._end_word()
            self._read_substitutions(node)

    def _take_bracket(self, bracket: str) -> None:
        if bracket == ")" and len(self._open) > 1:
            self._open.pop()
        elif bracket != ")" and self._depth + len(self._open) <= MAX_DEPTH:
            subshell: Script = []
            self._open[-1].append(subshell)
            self._open.append(subshell)

    def _read_substitutions(self, node: "Node") -> None:
        depth = self._depth + len(self._open)
        if depth > MAX_DEPTH:
            return
        for substitution in _substitutions_in(node):
            inside = substitution.children[1:-1]
            self._command.substitutions.append(_ScriptBuilder(self._text, depth).build(inside))

    def _drop_descriptor(self) -> None:
        """Forget the 2 of `2>file`."""
        word = self._word
        if word and not self._redirect and self._text[word.start : word.end].isdigit():
            self._word = None

    def _end_word(self) -> None:
        word = self._word
        if word is None:
            return
        typed = self._text[word.start : word.end]
        is_keyword = typed in _KEYWORDS and not self._command.words
        if self._redirect == "<":
            self._command.stdin = word.value
        elif self._redirect in ("<<", "<<-") and not typed.isdigit():  # `1 << 4` is a shift
            self._delimiters.append(re.sub(r"""^-|['"]""", "", word.value))
        elif not self._redirect and not is_keyword:
            self._command.words.append(word.value)
            self._command.typed.append(typed)
            self._command.spans.append((word.start, word.end))
        self._word = None
        self._redirect = ""

    def _end_command(self) -> None:
        self._end_word()
        if self._command.words or self._command.substitutions:
            self._open[-1].append(self._command)
        if self._command.words:
            self._previous = self._command
        self._command = SimpleCommand()
        self._redirect = ""


def _tokens(nodes: list["Node"]) -> Iterator[tuple[_Role, "Node"]]:
    """Yield the smallest nodes that matter, in the order of the text."""
    pending: list[tuple[_Role | None, Node]] = [(None, node) for node in reversed(nodes)]
    while pending:
        role, node = pending.pop()
        role = role or _role_of(node)
        if role:
            yield role, node
        else:
            pending += reversed(_children_of(node))


def _role_of(node: "Node") -> _Role | None:
    """Say what a node is to a command. None means that its children decide."""
    if node.type in _NOT_COMMANDS:
        return "other"
    if node.type in _NEVER_SPLIT:
        return "word"
    if node.child_count:
        return None
    # The grammar reads the middle of `a` `b` as one token, within a single substitution.
    if node.type in _OPERATORS or node.type in ("``", "`"):
        return "operator"
    if node.type in _REDIRECTS:
        return "redirect"
    return "bracket" if node.type in ("(", "$(", ")") else "word"


def _children_of(node: "Node") -> list[tuple[_Role | None, "Node"]]:
    """List a node's children, each with its role if the node settles that."""
    children = node.children
    types = [child.type for child in children]
    roles: list[_Role | None] = [None] * len(children)
    if types[0] in ("[[", "((") and node.type != "ERROR":
        roles = ["word"] * len(children)  # `<` and `&&` are arithmetic or logic here
    elif node.type in ("case_item", "function_definition") and ")" in types:
        head = types.index(")")  # a pattern or a name, which does not run
        roles[:head] = ["other"] * head
        roles[head] = "operator"
    return list(zip(roles, children, strict=True))


def _substitutions_in(node: "Node") -> Iterator["Node"]:
    """Yield the outermost substitutions at or below a node."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.type in _SUBSTITUTIONS:
            yield node
        else:
            pending += reversed(node.children)


def _unquoted(text: str, node: "Node", start: int) -> str:
    """Give what one token adds to its word. Backticks become `$(...)`."""
    end = node.end_byte
    if node.type == "raw_string":
        return text[start + 1 : end - 1]
    if node.type == "ansi_c_string":
        return text[start + 2 : end - 1]
    escape = r"\\\n|\\(.)"
    if node.type == "string":
        escape = r'\\\n|\\([$`"\\])'
        start += 1
        end -= 1
    value = ""
    for substitution in _substitutions_in(node):
        value += re.sub(escape, r"\1", text[start : substitution.start_byte])
        typed = text[max(start, substitution.start_byte) : substitution.end_byte]
        value += re.sub(r"(?s)^(\s*)`(.*)`$", r"\1$(\2)", typed)
        start = substitution.end_byte
    return value + re.sub(escape, r"\1", text[start:end])
