"""Shell text as simple commands. It never refuses: whatever `sh` would make of odd text, the rest is still read."""

import re
from dataclasses import dataclass, field

MAX_DEPTH = 20  # of brackets; deeper ones are read as if they were not there
_PLAIN = re.compile(r"""[^\s'"`\\$;|&()<>]+""")
_QUOTED = re.compile(r"""[^"`\\$]+""")
_REDIRECT = re.compile(r"<<<|<<-?|[<>]&|>[>|]?|<>?|&>>?")


@dataclass
class Simple:
    """Quotes are removed from the words. Variables and `$(...)` stay as typed."""

    words: list[str] = field(default_factory=list)
    stdin: str | None = None  # the file after `<`
    piped: bool = False  # it reads what the command before it prints


# A list is a subshell, whose `cd` ends with it. A substitution comes before the command that holds it.
Script = list["Simple | Script"]


def parse(text: str) -> Script:
    return _Parser(text).script("", 0)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.documents: list[
            str
        ] = []  # the words that end the here-documents which start on the next line

    def script(self, closer: str, depth: int) -> Script:
        script: Script = []
        command = Simple()
        while (char := self._skip_blanks()) and char != closer:
            if redirect := _REDIRECT.match(self.text, self.at):
                self._redirect(redirect[0], command, script, closer, depth)
            elif char == "#":
                self._until("\n")
            elif char in ";|&()\n":
                script += [command] if command.words else []
                command = Simple(piped=char == "|" and self.text[self.at - 1 : self.at] != "|")
                self.at += 1
                if char == "(" and depth < MAX_DEPTH:
                    script.append(self.script(")", depth + 1))
                elif char == "\n":
                    self._skip_documents()
            else:
                word = self._word(script, closer, depth)
                if not (word.isdigit() and self.text.startswith(("<", ">"), self.at)):
                    command.words.append(word)
        self.at += 1
        return [*script, command] if command.words else script

    def _skip_blanks(self) -> str:
        while (char := self.text[self.at : self.at + 1]) != "\n":
            if self.text.startswith("\\\n", self.at):
                self.at += 1
            elif not char.isspace():
                break
            self.at += 1
        return char

    def _until(self, end: str) -> str:
        start, found = self.at, self.text.find(end, self.at)
        self.at = len(self.text) if found < 0 else found
        return self.text[start : self.at]

    def _redirect(
        self, sign: str, command: Simple, script: Script, closer: str, depth: int
    ) -> None:
        self.at += len(sign)
        self._skip_blanks()
        target = self._word(script, closer, depth)
        if sign == "<":
            command.stdin = target
        elif sign in ("<<", "<<-") and not target.isdigit():  # a number is a shift, in $((1 << 4))
            self.documents.append(target)

    def _skip_documents(self) -> None:
        while self.documents and self.at < len(self.text):
            if self._until("\n").strip() == self.documents[0]:
                self.documents.pop(0)
            self.at += 1

    def _word(self, script: Script, closer: str, depth: int) -> str:
        parts, quoted = [], False
        while char := self.text[self.at : self.at + 1]:
            start = self.at
            if plain := (_QUOTED if quoted else _PLAIN).match(self.text, start):
                self.at = plain.end()
                parts.append(plain[0])
                continue
            if char == closer or not (quoted or char in "'\"`\\$"):
                break
            self.at += 1
            if char == '"':
                quoted = not quoted
            elif char == "'":
                parts.append(self._until("'"))
                self.at += 1
            elif char == "\\":
                parts.append(self.text[self.at : self.at + 1].strip("\n"))
                self.at += 1
            elif depth < MAX_DEPTH and (char == "`" or self.text.startswith("$(", start)):
                inside = self.at = self.at + (char == "$")
                script.append(self.script("`" if char == "`" else ")", depth + 1))
                parts.append(f"$({self.text[inside : self.at - 1]})")
            else:
                parts.append(char)
        return "".join(parts)
