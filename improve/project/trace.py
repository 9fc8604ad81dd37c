"""Follows shell commands through a project's files, to all that they execute. Nothing is run."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from string import Template
from typing import Protocol

from improve.project import programs, runners
from improve.project.commands import Script, SimpleCommand, is_assignment, parse
from improve.project.programs import name_of, operands
from improve.project.shell_state import MAX_DEPTH, ROOT, ShellState
from improve.text import decode

MAX_STEPS = 5_000  # a script that calls itself twice would take 2**MAX_DEPTH
_DECLARATIONS = ("export", "local", "readonly")
_OTHER_INTERPRETER = re.compile(r"#!(?!.*\b(?:ba|da|z|k)?sh\b)")


class ProjectFiles(Protocol):
    """The files of a commit or a folder, by their paths from the repository's root."""

    @property
    def paths(self) -> list[str]: ...

    def __contains__(self, path: str) -> bool: ...

    def read(self, path: str) -> bytes | None: ...


class _NoFiles:
    @property
    def paths(self) -> list[str]:
        return []

    def __contains__(self, path: str) -> bool:
        return False

    def read(self, path: str) -> None:
        return None


def commands_started_by(text: str) -> list[list[str]]:
    """List the commands that shell text starts, as far as the text alone tells."""
    trace = Trace(_NoFiles())
    trace.follow(text, "", {})
    return [words for _, words in trace.commands]


class Trace:
    """What some commands execute.

    Paths are from the repository's root. One that does not exist is where a new file would be run.
    With `into_timed`, the commands that hyperfine times are followed too.
    """

    def __init__(self, files: ProjectFiles, *, into_timed: bool = False) -> None:
        self.files = files
        self.into_timed = into_timed
        self.commands: list[tuple[ShellState, list[str]]] = []
        self.scripts: set[str] = set()  # executed or sourced
        self.outside_scripts: set[str] = set()  # the same outside the repository, not followed
        self.package_scripts: set[tuple[str, str]] = set()  # a package.json, and a script's name
        # The targets of each call of make or just, by the file and whether it is a justfile.
        self.goals: dict[tuple[str, bool], list[list[str]]] = {}
        self.reserved: set[str] = set()  # a new file here would replace something that runs
        self.import_roots: set[str] = set()  # folders that Python searches before its own
        self._texts: dict[str, str] = {}
        self._steps = 0

    def follow_all(self, commands: Iterable[str], prefix: str, env: Mapping[str, str]) -> None:
        """Follow a recipe's commands, with its `env` on top of this process's environment."""
        variables = dict(os.environ)
        for name, value in env.items():
            variables[name] = Template(value).safe_substitute(os.environ)
        for command in commands:
            self.follow(command, prefix, variables)

    def follow(self, command: str, prefix: str, variables: Mapping[str, str]) -> None:
        """Follow shell text that starts in the folder `prefix`."""
        self.shell(command, ShellState(posixpath.normpath(f"{ROOT}/{prefix}"), dict(variables)))

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = decode(self.files.read(path) or b"")
        return self._texts[path]

    def find(self, word: str, state: ShellState) -> list[str]:
        """List the paths that a word may mean."""
        path = state.path(word)
        if not path:
            return []
        if "*" not in path:
            return [path]
        if not any(map(str.isalnum, posixpath.basename(path))):  # it could be any file
            return []
        pattern = path if path.startswith("*/") else f"/{path}"
        return [found for found in self.files.paths if fnmatch.fnmatchcase(f"/{found}", pattern)]

    def shell(self, text: str, state: ShellState) -> None:
        """Follow shell text."""
        if state.depth < MAX_DEPTH and self._steps < MAX_STEPS:
            self._script(parse(text), state)

    def _script(self, script: Script, state: ShellState) -> None:
        piped_files: list[str] = []
        for item in script:
            if not isinstance(item, SimpleCommand):
                self._script(item, state.child())
                continue
            for substitution in item.substitutions:
                self._script(substitution, state.child())
            words = state.expand(item.words)
            if len(words) == 1 and _runs_its_input(words[0]):
                words += state.expand([item.stdin]) if item.stdin else piped_files
            self.run(words, state)
            pipes_files = words[:1] == ["cat"] and item.operator in ("|", "|&")
            piped_files = words[1:] if pipes_files else []

    def run(self, words: list[str], state: ShellState) -> None:
        """Follow one command. Its assignments outlast it, which at worst finds a file too many."""
        self._steps += 1
        while words and (words[0] in _DECLARATIONS or is_assignment(words[0])):
            name, _, value = words[0].partition("=")
            state.variables[name] = value
            words = words[1:]
        if not words or not words[0].strip() or state.depth >= MAX_DEPTH or self._steps > MAX_STEPS:
            return
        if " " in words[0] and (state.path(words[0]) or "") not in self.files:
            words = [*words[0].split(), *words[1:]]  # $RUN, which holds a command
        self._program(words, state)
        self.commands.append((state.child(), words))
        if wrapped := programs.unwrap(words):
            folder, command = wrapped
            self.run(command, state.child(folder))
        elif name_of(words[0]) in programs.SHELLS:
            self._new_shell(words[1:], state.child())
        elif not self._builtin(words[0], words[1:], state):
            runners.follow(self, words, state.child())

    def _program(self, words: list[str], state: ShellState) -> None:
        """Follow the program itself, which may be one of the project's files."""
        if "/" in words[0]:
            self.execute(words, state, shell=None)
            return
        for folder in state.variables.get("PATH", "*").split(":"):
            program = f"{folder}/{words[0]}"
            if folder != "*" and state.path(program):
                self.execute([program, *words[1:]], state, shell=None)

    def execute(
        self, words: list[str], state: ShellState, shell: bool | None = False, sourced: bool = False
    ) -> None:
        """Follow a file that is run with these arguments.

        `shell` says whether it is a shell script. With None, its first line decides.
        """
        if not words:
            return
        if state.path(words[0]) is None:
            self.outside_scripts.add(state.absolute(words[0]))
        for path in self.find(words[0], state):
            self.scripts.add(path)
            text = self.text(path)
            # Git stores a link as its target's name.
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
            if target in self.files and state.depth < MAX_DEPTH:
                self.execute([f"{ROOT}/{target}", *words[1:]], state.child(), shell)
            elif sourced:
                state.depth += 1
                self.shell(text, state)
                state.depth -= 1
            elif shell or (shell is None and _is_shell_script(text)):
                self.shell(text, state.child(arguments=[f"{ROOT}/{path}", *words[1:]]))
            elif path.endswith(".py"):
                self.import_roots.add(posixpath.dirname(path))

    def _builtin(self, name: str, arguments: list[str], state: ShellState) -> bool:
        """Follow one of the shell's own commands. False if this is none that matters."""
        last_folder = state.variables.get("OLDPWD", state.folder)
        if name in ("cd", "pushd") and operands(arguments):
            folder = operands(arguments)[0]
            state.variables["OLDPWD"] = state.folder
            state.folder = last_folder if folder == "-" else state.absolute(folder)
        elif name == "popd":
            state.folder = last_folder
        elif name in (".", "source"):
            self.execute(arguments, state, sourced=True)
        elif name == "for" and len(arguments) > 2:
            variable, _, first_value = arguments[:3]
            state.variables[variable] = first_value
        elif name == "eval":
            self.shell(" ".join(arguments), state.child())
        elif name == "trap" and arguments:
            self.shell(arguments[0], state.child())
        else:
            return False
        return True

    def _new_shell(self, arguments: list[str], state: ShellState) -> None:
        flags, script = programs.shell_call(arguments)
        if "c" in flags and script:
            self.shell(script[0], state.child(arguments=script[1:]))
        elif "n" not in flags:  # -n only checks the syntax
            self.execute(script, state, shell=True)


def _runs_its_input(program: str) -> bool:
    return name_of(program) in (*programs.SHELLS, *programs.INTERPRETERS)


def _is_shell_script(text: str) -> bool:
    return not _OTHER_INTERPRETER.match(text) and "\0" not in text
