"""The scripts of a package.json, and which of them a call of npm, pnpm, yarn or bun runs."""

import fnmatch
import json
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import regex

from improve.project.commands import SimpleCommand, commands_in
from improve.project.programs import (
    FOLDER_OPTIONS,
    inline_script_at,
    name_of,
    operands,
    positional,
    values,
)
from improve.text import decode

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_RUN_SEVERAL = ("run-s", "run-p", "npm-run-all")
_PACKAGE_OPTIONS = ("-w", "--workspace", "-F", "--filter")
_VALUED_OPTIONS = (
    *FOLDER_OPTIONS,
    *_PACKAGE_OPTIONS,
    *("--loglevel", "--logs-dir", "--logs-max", "--reporter", "--registry", "--cache"),
    *("--userconfig", "--globalconfig", "--script-shell", "--node-options", "--include", "--omit"),
)
_OTHER_PACKAGES = {*_PACKAGE_OPTIONS, "-ws", "--workspaces", "-r", "--recursive"}
_MOST_NESTED = 3  # scripts that call scripts, when their text is written out


@dataclass(frozen=True)
class ScriptCall:
    """A request to run a package's script."""

    name: str  # may hold wildcards
    arguments: list[str] = field(default_factory=list)  # go after the script's text
    folder: str = "."
    in_other_packages: bool = False  # of a workspace
    # What runs if there is no such script: `yarn eslint .` then runs the installed program.
    fallback: list[str] = field(default_factory=list)

    def matches(self, scripts: dict[str, str]) -> list[str]:
        """List the names of the scripts that it asks for."""
        if len(self.name) > 2 and self.name[0] == self.name[-1] == "/":  # as pnpm allows
            with suppress(regex.error, TimeoutError):
                return [name for name in scripts if regex.search(self.name[1:-1], name, timeout=1)]
        return fnmatch.filter(scripts, self.name)


@dataclass(frozen=True)
class _Replacement:
    """Text that takes the place of a command, from an offset to the command's end."""

    start: int
    text: str


def scripts_in(package_json: str) -> dict[str, str]:
    """Read the scripts from the text of a package.json. A broken file has none."""
    try:
        scripts = json.loads(package_json)["scripts"].items()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    return {name: text for name, text in scripts if isinstance(text, str)}


def scripts_of(folder: Path) -> dict[str, str]:
    """Read the scripts of the package in a folder, if there is one."""
    try:
        return scripts_in(decode((folder / "package.json").read_bytes()))
    except OSError:
        return {}


def with_hooks(name: str) -> list[str]:
    """Name a script along with those that run before and after it."""
    return [f"pre{name}", name, f"post{name}"]


def script_calls(words: list[str]) -> list[ScriptCall]:
    """List the scripts that a command asks for. Most commands ask for none."""
    program = name_of(words[0])
    arguments = words[1:]
    if program in _RUN_SEVERAL or (program == "node" and arguments[:1] == ["--run"]):
        return [ScriptCall(name) for name in positional(arguments)]
    is_buns_own = program == "bun" and operands(arguments)[:1] in (["test"], ["build"])
    if program not in _MANAGERS or is_buns_own:
        return []
    call = _manager_call(program, arguments)
    return [call] if call else []


def _manager_call(manager: str, arguments: list[str]) -> ScriptCall | None:
    dashes = arguments.index("--") if "--" in arguments else len(arguments)
    own = arguments[:dashes]
    names = positional(own, _VALUED_OPTIONS)
    if names and names[0] in ("run", "run-script"):
        names = names[1:]
    if not names:
        return None
    name_at = arguments.index(names[0])
    # npm keeps every option before `--` for itself. The others pass on what follows the name.
    passed = names[1:] if manager == "npm" else own[name_at + 1 :]
    if passed and passed[0] in ("-s", "--silent"):
        passed = passed[1:]
    return ScriptCall(
        name="test" if names[0] in ("t", "tst") else names[0],
        arguments=[*passed, *arguments[dashes + 1 :]],
        folder=[".", *values(own, FOLDER_OPTIONS)][-1],
        in_other_packages=any(word.partition("=")[0] in _OTHER_PACKAGES for word in own),
        fallback=[] if manager == "npm" else arguments[name_at:],
    )


def with_scripts(text: str, folder: Path) -> str:
    """Rewrite shell text so that each call of one of the folder's scripts is that script's text."""
    scripts = scripts_of(folder)
    for _ in range(_MOST_NESTED):
        text = _written_out(text, scripts)
    return text


def _written_out(text: str, scripts: dict[str, str], *, into_shells: bool = True) -> str:
    pieces = []
    done = 0
    for command in sorted(commands_in(text), key=lambda command: command.spans):
        found = _script_text(command, scripts)
        if found is None and into_shells:
            found = _inline_script_text(command, scripts)
        # One that starts earlier is an argument of a call that is written out already.
        if found and found.start >= done:
            pieces += [text[done : found.start], found.text]
            done = command.spans[-1][1]
    return "".join([*pieces, text[done:]])


def _inline_script_text(command: SimpleCommand, scripts: dict[str, str]) -> _Replacement | None:
    """Do as `_script_text`, for calls within the text of `sh -c`."""
    inline = inline_script_at(command.words)
    if inline is None:
        return None
    script = _written_out(command.words[inline], scripts, into_shells=False)
    if script == command.words[inline]:
        return None
    start, _ = command.spans[inline]
    return _Replacement(start, " ".join([shlex.quote(script), *command.typed[inline + 1 :]]))


def _script_text(command: SimpleCommand, scripts: dict[str, str]) -> _Replacement | None:
    """Give the text of the scripts that a command calls, with the arguments."""
    as_typed = dict(zip(command.words, command.typed, strict=True))
    for index, (start, _) in enumerate(command.spans):  # as in `CI=1 timeout 60 npm test`
        lines = []
        for call in script_calls(command.words[index:]):
            if call.folder != "." or call.in_other_packages:
                continue
            arguments = [as_typed[word] for word in call.arguments]
            lines += [" ".join([scripts[name], *arguments]) for name in call.matches(scripts)]
        if lines:
            return _Replacement(start, " && ".join(lines))
    return None
