"""What a shell knows as it runs: its folder and its variables. What cannot be known becomes a `*`."""

import posixpath
from dataclasses import dataclass, field, replace

import regex

ROOT = "/<repository>"  # stands for the workspace, so that `$PWD/x` and `x` are one path
_LONGEST_WORD = 20_000  # `a=$a$a`, repeated, would fill the memory
_EXPANSION = regex.compile(
    r"\$(?:(?<name>[A-Za-z_]\w*|\d)|\{(?<name>\w+)(?::?[-=](?<default>[^}]*+)|(?<rest>[^}]*+))\}"
    r"|\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\))"  # a substitution, three brackets deep at most
)
_OWN_FOLDER = regex.compile(r"dirname\b.*\$\{?(?:0|BASH_SOURCE)(?:.*?(/\.\.(?:/\.\.)*))?")


@dataclass
class Place:
    folder: str
    variables: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)  # from $0 on
    depth: int = 0

    def inner(self, folder: str = ".", arguments: list[str] | None = None) -> "Place":
        """For a child process."""
        return replace(
            self,
            folder=self.absolute(folder),
            variables=dict(self.variables),
            arguments=self.arguments if arguments is None else arguments,
            depth=self.depth + 1,
        )

    def absolute(self, word: str) -> str:
        return posixpath.normpath(
            posixpath.join(ROOT if word.startswith("*/") else self.folder, word)
        )

    def path(self, word: str) -> str | None:
        """From the repository's root, which is ''. None if it is outside."""
        path = self.absolute(word)
        return path[len(ROOT) + 1 :] if f"{path}/".startswith(f"{ROOT}/") else None

    def expand(self, words: list[str]) -> list[str]:
        return [
            expanded
            for word in words
            for expanded in (
                self.arguments[1:] if word in ("$@", "${@}", "$*") else [self._expand(word)]
            )
        ]

    def _expand(self, word: str) -> str:
        return _EXPANSION.sub(self._value, word[:_LONGEST_WORD], count=100)[:_LONGEST_WORD]

    def _value(self, match: regex.Match[str]) -> str:
        if match["name"] is None:
            return self._output(match[0][2:-1].strip())
        name = "0" if match["name"] == "BASH_SOURCE" else match["name"]
        known = {**{str(n): word for n, word in enumerate(self.arguments[:10])}, "PWD": self.folder}
        value = known.get(name) or self.variables.get(name) or match["default"] or "*"
        return posixpath.dirname(value) if match["rest"] == "%/*" else value

    def _output(self, command: str) -> str:
        """The usual ways in which a script finds its neighbours."""
        if self.arguments and (own := _OWN_FOLDER.search(command[:200])):
            return posixpath.dirname(self.arguments[0]) + (own[1] or "")
        if "--show-toplevel" in command:
            return ROOT
        return self.folder if command in ("pwd", "pwd -P") else "*"
