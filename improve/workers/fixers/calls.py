"""A tool's call, found in the measure command, so that a fixer sees what the measurement sees."""

import re
from dataclasses import dataclass

_WORD = r"""(?:"[^"]*"|'[^']*'|\\.|[^\s;&|<>()'"\\])+"""


@dataclass(frozen=True)
class Call:
    """Each part is shell text."""

    program: str  # with whatever launches it
    words: list[str]
    before: str = ""  # the rest of the command, up to the call

    def __str__(self) -> str:
        return " ".join([self.program, *self.words])

    def without(self, options: str, flags: str) -> "Call":
        """Both are patterns. An option takes a value, and a flag does not."""
        kept, words = [], iter(self.words)
        for word in words:
            if re.fullmatch(options, word):
                next(words, None)
            elif not re.fullmatch(f"(?:{options})=.*|{flags}", word):
                kept.append(word)
        return Call(self.program, kept, self.before)


def find_call(command: str, program: str, subcommand: str = "") -> Call | None:
    """The last call, since an earlier one may count the files. The subcommand, a pattern too, is the first word."""
    pattern = (
        rf"(?:^|[;&|(\n])\s*(?P<program>(?:{_WORD} +)*?(?:[^\s;&|]*/)?(?:{program})(?:@\S+)?)"
        + (rf"(?= +(?:{subcommand})\b)" if subcommand else r"(?![^\s;&|<>)])")
        + rf"(?P<words>(?:(?: |\t|\\\n)+(?!\d*[<>]|#){_WORD})*)"
    )
    if not (calls := list(re.finditer(pattern, command))):
        return None
    last = calls[-1]
    return Call(
        last["program"],
        re.findall(_WORD, last["words"].replace("\\\n", " ")),
        command[: last.start("program")],
    )
