"""Following commands through a commit, to all that they execute. Nothing is run."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from improve.checks.diff import Version
from improve.checks.measurement import programs, runners
from improve.checks.measurement.place import ROOT, Place
from improve.checks.measurement.programs import name_of, operands, values
from improve.checks.measurement.words import Script, Simple, parse

MAX_DEPTH = 40  # scripts and wrappers within each other
MAX_STEPS = 5_000  # a script that calls itself twice would take 2**MAX_DEPTH
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHEBANG = re.compile(r"#!(?!.*\b(?:ba|da|z|k)?sh\b)")
_AROUND_THE_TIMING = ("-p", "--prepare", "-s", "--setup", "-c", "--cleanup", "-C", "--conclude")


@dataclass
class Trace:
    """Paths are from the repository's root. One that does not exist is where a new file would be run."""

    version: Version
    commands: list[tuple[Place, list[str]]] = field(default_factory=list)
    scripts: set[str] = field(default_factory=set)
    package_scripts: set[tuple[str, str]] = field(
        default_factory=set
    )  # a package.json, and a script's name
    goals: dict[tuple[str, bool], list[list[str]]] = field(
        default_factory=dict
    )  # by file, and whether just reads it
    reserved: set[str] = field(
        default_factory=set
    )  # where a new file would take the place of something that runs
    import_roots: set[str] = field(
        default_factory=set
    )  # folders that Python searches before its own
    _texts: dict[str, str] = field(default_factory=dict)
    _steps: int = 0

    def follow(self, command: str, prefix: str, variables: Mapping[str, str]) -> None:
        self.shell(command, Place(posixpath.normpath(f"{ROOT}/{prefix}"), dict(variables)))

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = os.fsdecode(self.version.read(path) or b"").removeprefix("\ufeff")
        return self._texts[path]

    def find(self, word: str, place: Place) -> list[str]:
        """The paths that a word may mean."""
        if not (path := place.path(word)):
            return []
        if "*" not in path:
            return [path]
        if not any(map(str.isalnum, posixpath.basename(path))):
            return []
        return [
            found
            for found in self.version.paths
            if fnmatch.fnmatchcase(f"/{found}", re.sub(r"^(?!\*/)", "/", path))
        ]

    def shell(self, text: str, place: Place) -> None:
        if place.depth < MAX_DEPTH and self._steps < MAX_STEPS:
            self._script(parse(text), place)

    def _script(self, script: Script, place: Place) -> None:
        before: list[str] = []
        for item in script:
            if not isinstance(item, Simple):
                self._script(item, place.inner())
                continue
            words = place.expand(item.words)
            fed = (
                place.expand([item.stdin])
                if item.stdin
                else before[1:] * (item.piped and before[:1] == ["cat"])
            )
            reads_a_script = len(words) == 1 and name_of(words[0]) in (
                *programs.SHELLS,
                *programs.INTERPRETERS,
            )
            self.run([*words, *fed] if reads_a_script else words, place)
            before = words

    def run(self, words: list[str], place: Place) -> None:
        """One command. Its assignments outlast it, which at worst protects a file too many."""
        self._steps += 1
        while words and (
            words[0] in ("export", "local", "readonly") or _ASSIGNMENT.match(words[0])
        ):
            name, _, place.variables[name] = words[0].partition("=")
            words = words[1:]
        if not words or not words[0].strip() or place.depth >= MAX_DEPTH or self._steps > MAX_STEPS:
            return
        if " " in words[0] and (place.path(words[0]) or "") not in self.version:
            words = [*words[0].split(), *words[1:]]  # $RUN, which holds a command
        self._program(words, place)
        self.commands.append((place.inner(), words))
        if wrapped := programs.unwrap(words):
            keyword = words[0] in ("{", "if", "then", "else", "do") and not programs.unwrap(
                wrapped[1] or ["."]
            )
            self.run(wrapped[1], place if keyword else place.inner(wrapped[0]))
        elif not self._builtin(words[0], words[1:], place):
            self._dispatch(name_of(words[0]), words[1:], place.inner())

    def _program(self, words: list[str], place: Place) -> None:
        folders = (
            [""]
            if "/" in words[0]
            else [f"{f}/" for f in place.variables.get("PATH", "*").split(":") if f != "*"]
        )
        for folder in folders:
            self.execute([folder + words[0], *words[1:]], place, shell=None)

    def execute(
        self, words: list[str], place: Place, shell: bool | None = False, sourced: bool = False
    ) -> None:
        """A file and its arguments. With `shell` None, the file's first line says whether it is a shell script."""
        for path in self.find(words[0], place) if words else []:
            self.scripts.add(path)
            text, arguments = self.text(path), [f"{ROOT}/{path}", *words[1:]]
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
            if (
                target in self.version and place.depth < MAX_DEPTH
            ):  # git stores a link as its target's name
                self.execute([f"{ROOT}/{target}", *words[1:]], place.inner(), shell)
            elif sourced:
                place.depth += 1
                self.shell(text, place)
                place.depth -= 1
            elif shell or (shell is None and not _SHEBANG.match(text) and "\0" not in text):
                self.shell(text, place.inner(arguments=arguments))
            elif path.endswith(".py"):
                self.import_roots.add(posixpath.dirname(path))

    def _builtin(self, name: str, rest: list[str], place: Place) -> bool:
        if name in ("cd", "pushd") and (folder := operands(rest)):
            place.variables["OLDPWD"], place.folder = (
                place.folder,
                place.variables.get("OLDPWD", place.folder)
                if folder[0] == "-"
                else place.absolute(folder[0]),
            )
        elif name == "popd":
            place.folder = place.variables.get("OLDPWD", place.folder)
        elif name in (".", "source"):
            self.execute(rest, place, sourced=True)
        elif name == "for" and len(rest) > 2:
            place.variables[rest[0]] = rest[2]
        elif name in ("eval", "trap"):
            self.shell(" ".join(rest if name == "eval" else rest[:1]), place.inner())
        else:
            return False
        return True

    def _dispatch(self, name: str, rest: list[str], place: Place) -> None:
        if name in programs.SHELLS:
            script = operands(rest, ("-o", "+o", "-eo", "-euo", "-euxo"))
            flags = "".join(
                word for word in rest[: len(rest) - len(script)] if re.fullmatch(r"-[a-z]+", word)
            )
            if "c" in flags and script:
                self.shell(script[0], place.inner(arguments=script[1:]))
            elif "n" not in flags:  # -n only checks the syntax
                self.execute(script, place, shell=True)
        elif name == "hyperfine":  # what it times is the thing being optimised
            for command in values(rest, _AROUND_THE_TIMING):
                self.shell(command, place.inner())
        else:
            runners.follow(self, name, rest, place)
