"""What a shell knows as it runs: its folder and its variables. What we cannot know is a `*`."""

import posixpath
from dataclasses import dataclass, field, replace

import regex

ROOT = "/<repository>"  # stands for the workspace, so that `$PWD/x` and `x` are one path
MAX_DEPTH = 40  # of scripts and wrappers within each other
_LONGEST_WORD = 20_000  # `a=$a$a`, repeated, would fill the memory
_EXPANSION = regex.compile(
    r"\$(?:(?<name>[A-Za-z_]\w*|\d)|\{(?<name>\w+)(?::?[-=](?<default>[^}]*+)|(?<rest>[^}]*+))\}"
    r"|\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\))"  # a substitution, three brackets deep at most
)
_OWN_FOLDER = regex.compile(r"dirname\b.*\$\{?(?:0|BASH_SOURCE)(?:.*?(?<up>/\.\.(?:/\.\.)*))?")
_WHICH = regex.compile(r"""(?:which|command -v|type -[pP]) +["']?(?<program>[\w.+-]+)""")


@dataclass
class ShellState:
    """The working folder, variables and arguments of one process."""

    folder: str
    variables: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)  # from $0 on
    depth: int = 0  # how many processes and sourced files it is within

    def child(self, folder: str = ".", arguments: list[str] | None = None) -> "ShellState":
        """Make the state of a child process."""
        return replace(
            self,
            folder=self.absolute(folder),
            variables=dict(self.variables),
            arguments=self.arguments if arguments is None else arguments,
            depth=self.depth + 1,
        )

    def absolute(self, word: str) -> str:
        if word.startswith("~/") and "HOME" in self.variables:
            word = self.variables["HOME"] + word[1:]
        start = ROOT if word.startswith("*/") else self.folder
        return posixpath.normpath(posixpath.join(start, word))

    def path(self, word: str) -> str | None:
        """Give a path from the repository's root, which is ''. None if it is outside."""
        path = self.absolute(word)
        return path[len(ROOT) + 1 :] if f"{path}/".startswith(f"{ROOT}/") else None

    def expand(self, words: list[str]) -> list[str]:
        """Put the values of variables and substitutions in their place."""
        expanded = []
        for word in words:
            if word in ("$@", "${@}", "$*"):
                expanded += self.arguments[1:]
            else:
                value = _EXPANSION.sub(self._value, word[:_LONGEST_WORD], count=100)
                expanded.append(value[:_LONGEST_WORD])
        return expanded

    def _value(self, match: regex.Match[str]) -> str:
        if match["name"] is None:
            return self._output(match[0][2:-1].strip())
        name = "0" if match["name"] == "BASH_SOURCE" else match["name"]
        special = {str(number): word for number, word in enumerate(self.arguments[:10])}
        special["PWD"] = self.folder
        default = (match["default"] or "").strip("\"'")
        value = special.get(name) or self.variables.get(name) or default or "*"
        return posixpath.dirname(value) if match["rest"] == "%/*" else value

    def _output(self, command: str) -> str:
        """Give what a substitution prints, for the usual ways to find a folder or a program."""
        if which := _WHICH.match(command):
            return which["program"]
        own_folder = _OWN_FOLDER.search(command[:200])
        if own_folder and self.arguments:
            return posixpath.dirname(self.arguments[0]) + (own_folder["up"] or "")
        if "--show-toplevel" in command:
            return ROOT
        return self.folder if command in ("pwd", "pwd -P") else "*"
