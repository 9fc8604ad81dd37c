"""Finds the programs that a project's tasks call, behind whatever launches them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from improve.project.commands import SimpleCommand, commands_in, is_assignment
from improve.project.folder import ProjectFolder
from improve.project.programs import INTERPRETERS, SHELLS, name_of, operands, unwrap
from improve.project.python_values import UNKNOWN
from improve.project.scripts import script_calls
from improve.project.tasks import DeclaredTask
from improve.project.variables import from_assignments

_MOST_NESTED = 5  # scripts that call scripts
_FOLDER_CHANGES = ("cd", "pushd")
_PLAIN_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export )?(\w+)=(["']?)([\w ./,*-]*)\2[ \t]*$""", re.MULTILINE
)
_UNKNOWN_PREFIX = re.compile(r"\$\{\w+\}|\$\w+$")  # as in `${RUN} pytest` or `${BIN}pytest`
_ASKS_FOR_COVERAGE = re.compile(r"(?:--cov|-cover|--collectCoverage)(?!.*=false$)")
_PACKAGE_SCRIPT = re.compile(r".*node_modules/(\w[\w-]*)/.*\b(?:cli|index)[\w-]*\.[cm]?js")
_WHICH = re.compile(r"""("?)(?:`|\$\()(?:which|command -v) ([\w.-]+)[`)]\1""")
_OWN_FOLDER = re.compile(r"""\$\(dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)""")
_SHEBANG = re.compile(r"#!.*\b(?:ba|da|z)?sh\b")
_PYTHON_OPTIONS = INTERPRETERS["python"].valued.split()
_NODE_OPTIONS = f"{INTERPRETERS['node'].valued} {INTERPRETERS['node'].loads}".split()


@dataclass(frozen=True)
class Call:
    """One command of a task."""

    task: DeclaredTask
    text: str  # all of it, as shell text
    words: list[str]  # the program and its arguments, without quotes
    typed: list[str]  # the same, as shell text
    launchers: dict[str, list[str]] = field(default_factory=dict)  # as `c8`, with its options
    variables: dict[str, str] = field(default_factory=dict)  # as shell text
    is_piped_into: bool = False

    @property
    def measures_coverage(self) -> bool:
        asks = any(_ASKS_FOR_COVERAGE.match(word) for word in self.words)
        return asks or any(name in self.launchers for name in ("coverage", "c8", "nyc"))

    @property
    def changes_folder(self) -> bool:
        return self.words[0] in _FOLDER_CHANGES

    @property
    def line(self) -> str:
        """The words in one text, which starts with the program's bare name."""
        return " ".join([name_of(self.words[0]), *self.words[1:]])


def calls_in(task: DeclaredTask, scripts: dict[str, str], depth: int = 0) -> Iterator[Call]:
    """Yield a task's calls in order. A call of one of the package's `scripts` gives that one's."""
    variables = dict(task.variables)
    operator = ""
    for command in commands_in(_with_values(task.text), substitutions=False):
        if command.words[0] in _FOLDER_CHANGES:
            if _is_the_root(command.words[-1], task.file):
                continue
            yield Call(task, " ".join(command.typed), command.words, command.typed)
            return  # the rest is about another folder
        if command.words[0] == "export":
            variables |= from_assignments(command.words, command.typed)
        elif call := _call(command, task, variables):
            call = replace(call, is_piped_into=operator.startswith("|") and operator != "||")
            yield from _through_scripts(call, scripts, depth)
        operator = command.operator


def _is_the_root(target: str, script: str) -> bool:
    """Say whether a script finds the project's folder, as with `$(dirname "$0")/..`."""
    target = _OWN_FOLDER.sub(lambda _: posixpath.dirname(script) or ".", target)
    return posixpath.normpath(target) in (".", "$(git rev-parse --show-toplevel)")


def script_steps(name: str, scripts: dict[str, str]) -> list[Call]:
    """List what `npm run NAME` calls, up to the end of the script itself."""
    return list(calls_in(DeclaredTask("package.json", name, f"npm run {name}"), scripts))


def shell_script_of(call: Call, folder: ProjectFolder) -> DeclaredTask | None:
    """If a call runs a shell script of the project's, give that as a task of the same name."""
    is_given_to_a_shell = name_of(call.words[0]) in SHELLS
    words = operands(call.words[1:]) if is_given_to_a_shell else call.words
    path = posixpath.normpath(words[0]) if words else ""
    if path.startswith(("/", "..")) or path not in folder:
        return None
    text = folder.text(path)
    if not (is_given_to_a_shell or path.endswith(".sh") or _SHEBANG.match(text)):
        return None
    return DeclaredTask(path, call.task.name, text, call.variables)


def _with_values(text: str) -> str:
    """Write out `$(which NAME)`, and the variables to which the text gives a plain value."""
    text = _WHICH.sub(r"\2", text)
    values = {name: value for name, _, value in _PLAIN_ASSIGNMENT.findall(text)}
    return re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda use: values.get(use[1] or use[2], use[0]), text)


def _call(command: SimpleCommand, task: DeclaredTask, variables: dict[str, str]) -> Call | None:
    words = command.words
    typed = command.typed
    launchers = {}
    variables = dict(variables)
    while words and (size := _launcher_size(words)):
        variables |= from_assignments(words[:size], typed[:size])
        launchers[name_of(words[0])] = typed[1:size]
        words = words[size:]
        typed = typed[size:]
    if not words:
        return None
    program = _UNKNOWN_PREFIX.sub("", words[0])
    if package := _PACKAGE_SCRIPT.fullmatch(program):
        program = package[1]
    text = " ".join(command.typed)
    return Call(task, text, [program, *words[1:]], typed, launchers, variables)


def _launcher_size(words: list[str]) -> int:
    """Count the first words, if all that they do is start the rest."""
    program = name_of(words[0]).removesuffix(UNKNOWN)  # as in `python3.{minor}`
    arguments = words[1:]
    if is_assignment(words[0]):
        return 1
    if program in ("python", "pypy") or _UNKNOWN_PREFIX.fullmatch(words[0]):
        return len(words) - len(operands(arguments, _PYTHON_OPTIONS))
    if program == "coverage" and arguments[:1] == ["run"]:
        return len(words) - len(operands(arguments[1:], _PYTHON_OPTIONS))
    if program == "node":
        script = operands(arguments, _NODE_OPTIONS)
        is_a_package = bool(script) and "node_modules/" in script[0]
        return len(words) - len(script) if is_a_package else 0
    if wrapped := unwrap(words):
        _, command = wrapped
        if command != words[len(words) - len(command) :]:  # `uv run a.py` implies a `python`
            command = operands(command[1:])
        return max(1, len(words) - len(command))
    return 0


def _through_scripts(call: Call, scripts: dict[str, str], depth: int) -> Iterator[Call]:
    asked = [ask for ask in script_calls(call.words) if ask.folder == "."]
    if not asked or any(ask.in_other_packages for ask in asked) or depth >= _MOST_NESTED:
        yield call
        return
    as_typed = dict(zip(call.words, call.typed, strict=True))
    for ask in asked:
        names = ask.matches(scripts)
        if not names and ask.fallback:  # `yarn jest` runs the installed program
            size = len(ask.fallback)
            if name_of(call.words[0]) == "bun" and "." in ask.fallback[0]:
                size = len(call.words)  # and `bun check.ts` a file
            yield replace(call, words=call.words[-size:], typed=call.typed[-size:])
        for name in names:
            text = " ".join([scripts[name], *(as_typed[word] for word in ask.arguments)])
            before = scripts.get(f"pre{name}", "")
            for script, body in ((f"pre{name}", before), (name, text)):
                task = DeclaredTask("package.json", script, body, call.variables)
                for inner in calls_in(task, scripts, depth + 1):
                    yield replace(inner, launchers=call.launchers | inner.launchers)
