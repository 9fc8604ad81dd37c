"""Splits shell text into simple commands, with tree-sitter's grammar for bash.

No text is refused. The grammar says what is a word, a string, a comment or an operator. Its
grouping of those into commands is not used, because it sometimes joins two lines, and says little
after a syntax error. Backticks and `((`, which it misreads, are hidden from it, and what they hold
is parsed on its own.

Hooks import this module, so it does without `dataclasses`, which is slow to import.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_MOST_NESTED = 20  # subshells and substitutions; deeper ones count as part of the one around
_MOST_PIPES = 1000
_MOST_DOUBLE_BRACKETS = 500

_OPERATORS = {";", "&", "&&", "||", "|", "|&", ";;", ";&", ";;&"}
_REDIRECTS = {"<", ">", ">>", ">|", "<&", ">&", "&>", "&>>", "<<", "<<-", "<<<"}
_BRACKETS = {"(", "$(", ")", "((", "$((", "))"}
_WRITING_REDIRECTS = {">", ">>", ">|", ">&", "&>", "&>>"}
_SET_THE_STATE = {"cd", "pushd", "popd", "export", "local", "readonly", "for"}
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
    (r"(\$\{\w+)[#%/](?=[^}]{0,200}\$\()", r"\1-"),  # it misses the `$(b)` of `${a#$(b)}`
)

_NO_BRACKET = r"""[^()'"\n]|'[^'\n]*'|"[^"\n]*\""""
_IN_BRACKETS = rf"\((?:{_NO_BRACKET}|\((?:{_NO_BRACKET}|\((?:{_NO_BRACKET})*\))*\))*\)"
_TO_HIDE = re.compile(
    r"'[^'\n]*'"  # passed over, with what it holds
    r"|`(?P<backticks>[^`\n]{2,})`"
    rf"|(?P<dollar>\$)?\((?P<subshell>{_IN_BRACKETS})(?=(?P<closed>\))?)"
)
_NOT_ARITHMETIC = re.compile(r"\.[a-z/]|[a-z]/[a-z]|\w +-*[a-z]")  # a path, or an argument
_LINE = re.compile(r"(?:\\\n|.)+")  # with those that continue it

_Role = Literal["word", "operator", "redirect", "bracket", "other"]


class SimpleCommand:
    """A program with its arguments, and the assignments before it."""

    def __init__(self) -> None:
        # Without quotes and redirections. Variables and `$(...)` stay as they were typed.
        self.words: list[str] = []
        self.stdin: str | None = None  # the file after `<`
        self.input_text: str | None = None  # of a here-document or a here-string
        self.outputs: list[str] = []  # the files after `>`
        self.operator = ""  # what follows it, such as `&&`, `|` or a newline
        self.substitutions: list[Script] = []  # each `$(...)` in it
        self.typed: list[str] = []  # the words, as shell text
        self.spans: list[tuple[int, int]] = []  # of the words


# A list within the list is a subshell, whose `cd` ends with it.
Script = list["SimpleCommand | Script"]


def parse(text: str) -> Script:
    """Read shell text. Keywords such as `if` and `done` are left out, and every branch is kept."""
    return _parse(text, offset=0, depth=0)


def missed_in(text: str) -> Script:
    """Read each line alone if the grammar lost its way, for callers that must miss no command.

    This gives the lines with a command that `parse` did not find, and those that set the folder or
    a variable for them. Some may be mere text, such as the second line of a string.
    """
    if not _is_doubtful(_Source.of(text, offset=0)):
        return []
    found = commands_in(text)
    starts = {command.spans[0] for command in found}
    documents = {line for command in found for line in (command.input_text or "").split("\n")}
    missed: Script = []
    for line in _LINE.finditer(text):
        if line[0] in documents:
            continue
        script = _parse(line[0], line.start(), depth=0)
        commands = _flatten(script, substitutions=True)
        if any(command.spans[0] not in starts or _sets_state(command) for command in commands):
            missed += script
    return missed


def commands_in(text: str, *, substitutions: bool = True) -> list[SimpleCommand]:
    """List the commands of shell text in the order in which they start."""
    return list(_flatten(parse(text), substitutions))


class ShellToken(NamedTuple):
    """A piece of a word, an operator, a redirection's sign or a bracket, and where it is."""

    role: _Role
    start: int
    end: int


def token_lists(text: str) -> Iterator[list[ShellToken]]:
    """List the tokens of shell text, and then those within each of its substitutions."""
    pending = [[_Source.of(text, offset=0).root]]
    while pending:
        tokens = []
        for role, node in _tokens(pending.pop()):
            start = node.end_byte - len(text[node.start_byte : node.end_byte].lstrip(" \t\r\n"))
            if start < node.end_byte and node.type not in (
                "comment",
                "heredoc_body",
                "heredoc_end",
            ):
                tokens.append(ShellToken(role, start, node.end_byte))
            pending += [substitution.children[1:-1] for substitution in _substitutions_in(node)]
        yield tokens


def is_assignment(word: str) -> bool:
    """Say whether a word sets a variable. `ruff==0.5` is taken for a package and its version."""
    return bool(re.match(r"[A-Za-z_]\w*=(?!=\d)", word))


def _sets_state(command: SimpleCommand) -> bool:
    return command.words[0] in _SET_THE_STATE or all(map(is_assignment, command.words))


def _parse(text: str, offset: int, depth: int) -> Script:
    source = _Source.of(text, offset)
    return _ScriptBuilder(source, depth).build([source.root])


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


def _for_the_grammar(text: str) -> str:
    """Make a copy that is safe to parse. Each character stays at its offset."""
    plain = text
    for misread, stand_in in _STAND_INS:
        plain = re.sub(misread, stand_in, plain)
    # Parsing time grows with the square of a pipeline's length, and of the number of open `((`.
    plain = _replace_after(plain, _MOST_PIPES, "|", "&")
    return _replace_after(plain, _MOST_DOUBLE_BRACKETS, "((", "; ")


def _replace_after(text: str, count: int, old: str, new: str) -> str:
    """Replace all but the first `count` occurrences."""
    *early, late = text.split(old, count)
    return old.join([*early, late.replace(old, new)])


def _tree_of(plain: str) -> "Node":
    from tree_sitter import Parser

    return Parser(_grammar()).parse(plain.encode()).root_node


class _Source(NamedTuple):
    """Shell text with its syntax tree."""

    text: str
    offset: int  # within the whole text, if this is a part that is parsed on its own
    root: "Node"
    hidden: dict[int, slice]  # each part that the tree lacks, by where its stand-in starts

    @classmethod
    @lru_cache(maxsize=64)  # a run reads its recipe's commands again for each attempt
    def of(cls, text: str, offset: int) -> "_Source":
        plain = _for_the_grammar(text)
        root = _tree_of(plain)
        simpler, hidden = _hide(plain)
        # Without one of these tokens, all that would be hidden is quoted text.
        if hidden and any(node.type in ("`", "((", "$((", "ERROR") for node in _nodes_in(root)):
            return cls(text, offset, _tree_of(simpler), hidden)
        return cls(text, offset, root, {})


def _hide(plain: str) -> tuple[str, dict[int, slice]]:
    """Write `$(___)` for a pair of backticks, and `(___ || b)` for `((a) || b)`."""
    hidden = {}

    def stand_in(match: re.Match[str]) -> str:
        if match["backticks"]:
            hidden[match.start() + 2] = slice(*match.span("backticks"))
            return "$(" + "_" * (len(match[0]) - 3) + ")"
        if match["subshell"] and not _is_arithmetic(match):
            hidden[match.start("subshell")] = slice(*match.span("subshell"))
            return match[0].removesuffix(match["subshell"]) + "_" * len(match["subshell"])
        return match[0]

    return _TO_HIDE.sub(stand_in, plain), hidden


def _is_arithmetic(match: re.Match[str]) -> bool:
    """Say whether `((` plainly starts arithmetic. To dash, only `$((` does."""
    if not match["closed"]:
        return False
    return bool(match["dollar"]) or not _NOT_ARITHMETIC.search(match["subshell"])


def _is_doubtful(source: _Source) -> bool:
    """Say whether the tree has an error, or a token that may have swallowed the next lines."""
    if source.root.has_error:
        return True
    for node in _nodes_in(source.root):
        if node.type in ("word", "regex", "extglob_pattern", "``", "command_substitution"):
            typed = source.text[node.start_byte : node.end_byte].strip()
            if "\n" in typed and not typed.startswith("$("):
                return True
    return False


def _nodes_in(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += node.children


class _Word:
    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end
        self.value = ""


class _HereDocument(NamedTuple):
    delimiter: str
    command: SimpleCommand


class _ScriptBuilder:
    """Collects the tokens of a whole text, or of one substitution, into a script."""

    def __init__(self, source: _Source, depth: int) -> None:
        self._source = source
        self._text = source.text
        self._depth = depth
        self._open: list[Script] = [[]]  # the script, then each subshell that has not been closed
        self._command = SimpleCommand()
        self._previous = SimpleCommand()
        self._word: _Word | None = None
        self._redirect = ""  # the sign whose target is the next word
        self._documents: list[_HereDocument] = []  # those that start on the next line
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
            elif start in self._source.hidden:
                self._take_hidden(self._source.hidden[start])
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
            self._read_documents(start)
        elif blanks:
            self._end_word()

    def _read_documents(self, position: int) -> None:
        """Give the here-documents that follow this line to their commands, as text."""
        while self._documents:
            document = self._documents.pop(0)
            last_line = re.compile(rf"\n[ \t]*{re.escape(document.delimiter)}\r?$", re.M)
            found = last_line.search(self._text, position)
            if found:
                _, _, body = self._text[position : found.start()].partition("\n")
                document.command.input_text = body
            position = found.end() if found else len(self._text)
            self._documents_end = position

    def _take_hidden(self, part: slice) -> None:
        self._end_command()
        depth = self._depth + len(self._open)
        if depth > _MOST_NESTED:
            return
        script = _parse(self._text[part], self._source.offset + part.start, depth)
        self._open[-1] += script
        for command in _flatten(script, substitutions=False):
            self._previous = command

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
            for bracket in typed.removeprefix("$"):
                self._take_bracket(bracket)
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
        elif bracket != ")" and self._depth + len(self._open) <= _MOST_NESTED:
            subshell: Script = []
            self._open[-1].append(subshell)
            self._open.append(subshell)

    def _read_substitutions(self, node: "Node") -> None:
        depth = self._depth + len(self._open)
        if depth > _MOST_NESTED:
            return
        for substitution in _substitutions_in(node):
            inside = substitution.children[1:-1]
            self._command.substitutions.append(_ScriptBuilder(self._source, depth).build(inside))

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
        elif self._redirect in _WRITING_REDIRECTS:
            self._command.outputs.append(word.value)
        elif self._redirect == "<<<":
            self._command.input_text = word.value
        elif self._redirect in ("<<", "<<-") and not typed.isdigit():  # `1 << 4` is a shift
            delimiter = re.sub(r"""^-|['"]""", "", word.value)
            self._documents.append(_HereDocument(delimiter, self._command))
        elif not self._redirect and not is_keyword:
            self._command.words.append(word.value)
            self._command.typed.append(typed)
            offset = self._source.offset
            self._command.spans.append((offset + word.start, offset + word.end))
        self._word = None
        self._redirect = ""

    def _end_command(self) -> None:
        self._end_word()
        command = self._command
        # Redirections stand alone in `done < list`.
        if command.words or command.substitutions or command.stdin or command.outputs:
            self._open[-1].append(command)
        if command.words:
            self._previous = command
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
    return "bracket" if node.type in _BRACKETS else "word"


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
