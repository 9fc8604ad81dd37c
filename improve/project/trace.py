"""Follows shell commands through a project's files, to all that they execute. Nothing is run."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from string import Template
from typing import Literal, Protocol

from improve.project import programs, runners
from improve.project.commands import Script, SimpleCommand, is_assignment, missed_in, parse
from improve.project.programs import name_of, operands
from improve.project.shell_state import MAX_DEPTH, ROOT, ShellState
from improve.text import decode

MAX_STEPS = 5_000  # a script that calls itself twice would take 2**MAX_DEPTH
_DECLARATIONS = ("export", "local", "readonly")
_OTHER_INTERPRETER = re.compile(r"#!(?!.*\b(?:ba|da|z|k)?sh\b)")

# How a file is run: by itself, when its first line decides; by a new shell; by the shell that
# sources it; or by another language's interpreter.
_RunBy = Literal["itself", "shell", "source", "interpreter"]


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


def programs_started_by(text: str) -> set[str]:
    return {name_of(words[0]) for words in commands_started_by(text)}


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
        self.redirected_in: set[str] = set()  # files after `<`
        self.redirected_out: set[str] = set()  # files after `>` or `>>`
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
            at_the_start = state.child()
            self._script(parse(text), state)
            self._script(missed_in(text), at_the_start)

    def _script(self, script: Script, state: ShellState) -> None:
        piped_from: SimpleCommand | None = None
        for item in script:
            if not isinstance(item, SimpleCommand):
                self._script(item, state.child())
                continue
            for substitution in item.substitutions:
                self._script(substitution, state.child())
            self._command(item, piped_from, state)
            piped_from = item if item.operator in ("|", "|&") else None

    def _command(
        self, command: SimpleCommand, piped_from: SimpleCommand | None, state: ShellState
    ) -> None:
        """Follow a command with its redirections, and with its input if it runs that."""
        input_files = state.expand([command.stdin] if command.stdin else [])
        self.redirected_in.update(filter(None, map(state.path, input_files)))
        self.redirected_out.update(filter(None, map(state.path, state.expand(command.outputs))))
        input_text = command.input_text
        if piped_from and piped_from.words[0] == "cat":
            input_files = input_files or state.expand(piped_from.words[1:])
            input_text = input_text or piped_from.input_text
        elif piped_from and piped_from.words[0] == "echo":
            input_text = input_text or " ".join(piped_from.words[1:])
        words = state.expand(command.words)
        if len(words) == 1 and _runs_its_input(words[0]):
            words += input_files
        self.run(words, state)
        if input_text and programs.is_shell_on_its_input(words):
            self.shell(input_text, state.child())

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
            return
        if inline := programs.inline_script_at(words):
            self.shell(words[inline], state.child(arguments=words[inline + 1 :]))
        if name_of(words[0]) in programs.SHELLS:
            flags, script = programs.shell_call(words[1:])
            if "c" not in flags and "n" not in flags:  # -n only checks the syntax
                self.execute(script, state.child(), "shell")
        elif not self._builtin(words[0], words[1:], state):
            runners.follow(self, words, state.child())

    def _program(self, words: list[str], state: ShellState) -> None:
        """Follow the program itself, which may be one of the project's files."""
        if "/" in words[0]:
            self.execute(words, state, "itself")
            return
        for folder in state.variables.get("PATH", "*").split(":"):
            program = f"{folder}/{words[0]}"
            if folder != "*" and state.path(program):
                self.execute([program, *words[1:]], state, "itself")

    def execute(self, words: list[str], state: ShellState, by: _RunBy = "interpreter") -> None:
        """Follow a file that is run with these arguments."""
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
                self.execute([f"{ROOT}/{target}", *words[1:]], state.child(), by)
            elif by == "source":
                state.depth += 1
                self.shell(text, state)
                state.depth -= 1
            elif by == "shell" or (by == "itself" and _is_shell_script(text)):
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
            self.execute(arguments, state, "source")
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


def _runs_its_input(program: str) -> bool:
    return name_of(program) in (*programs.SHELLS, *programs.INTERPRETERS)


def _is_shell_script(text: str) -> bool:
    return not _OTHER_INTERPRETER.match(text) and "\0" not in text
