"""How programs read their arguments, above all those that start other programs."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--cwd", "--dir")  # of make, just and npm

_VALUED_SHELL_OPTION = re.compile(r"[-+][A-Za-z]*[oO]|--rcfile|--init-file")  # `-euo pipefail`
PACKAGE_OPTIONS = ("--from", "--spec")  # of uvx and pipx
_VERSION = re.compile(r"(?:(?<=python)|(?<=pypy))[\d.]+$|(?<=\w)(?:[@<>[]|[=~!]=).*")
_UV_OPTIONS = (
    "--with --with-requirements --with-editable -p --python --group --extra --package --project "
    "--from --env-file --directory"
)
_NPX_OPTIONS = "-p --package -w --workspace"
_CONDA_OPTIONS = "-n --name -p --prefix -e"
ISTANBUL_OPTIONS = (  # of c8 and nyc
    "-r --reporter -x --exclude -n --include -c --config --nycrc-path -o --report-dir "
    "--reports-dir -t --temp-dir --temp-directory -e --extension -i --require --src --lines "
    "--branches --functions --statements"
)
# Each runs the rest of its line. Beside it are its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("!", "{", "exec", "command", "nohup", "setsid"), ""),
    **dict.fromkeys(("cross-env", "taskset", "chrt", "valgrind", "bundle exec"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run"), ""),
    **dict.fromkeys(("uv run", "uvx", "uv tool run"), _UV_OPTIONS),
    **dict.fromkeys(("npx", "bunx", "bun x", "npm exec"), _NPX_OPTIONS),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), _NPX_OPTIONS),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run", "pixi run"), _CONDA_OPTIONS),
    **dict.fromkeys(("c8", "nyc"), ISTANBUL_OPTIONS),
    "istanbul cover": "--report --dir --root --config -x -i",
    "pipx run": "--spec --python",
    "env": "-u --unset -C --chdir",
    "timeout": "-s --signal -k --kill-after",
    "time": "-f --format -o --output",
    "nice": "-n",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g",
    "xargs": "-n -P -I -L -d -a",
    "perf stat": "-e -r -o --output -x",
}
_TAKE_A_NUMBER = ("timeout", "taskset", "chrt")
# These only print or search their arguments, so a tool's name among them means nothing.
_START_NOTHING = {
    *("echo", "printf", "cat", "ls", "wc", "which"),
    *("grep", "egrep", "rg", "sed", "test", "[", "rm", "git"),
}


@dataclass(frozen=True)
class InterpreterOptions:
    """The options of an interpreter that bear on which file it runs, separated by spaces."""

    valued: str = ""  # take a value
    no_script: str = ""  # after these, no argument is run as a script
    loads: str = ""  # their value is run too


_NODE = InterpreterOptions(
    valued="--env-file --conditions -C --tsconfig --config --test-reporter-destination",
    no_script="-e --eval -p --print -c --check --test",
    loads="-r --require --import --loader --preload",
)
_PYTHON = InterpreterOptions(  # with the options of `coverage run` and cProfile
    valued="-W -X --rcfile --source --omit --include --data-file --debug --concurrency --context "
    "-o --outfile -s",
    no_script="-c",
)
_OTHER = InterpreterOptions(valued="-I", no_script="-e -E -c -ne -pe")
INTERPRETERS = {
    **dict.fromkeys(("node", "nodejs", "tsx", "ts-node", "bun", "deno"), _NODE),
    **dict.fromkeys(("python", "pypy"), _PYTHON),
    **dict.fromkeys(("ruby", "perl", "php", "lua", "Rscript", "julia"), _OTHER),
    **dict.fromkeys(("awk", "gawk"), InterpreterOptions(valued="-F -v", loads="-f")),
}


def name_of(word: str) -> str:
    """Name a program without its folder and version, as in `bin/python3.12` or `ruff==0.5`."""
    return _VERSION.sub("", posixpath.basename(word))


def starts_nothing(program: str) -> bool:
    """Say whether a program is known to treat its arguments as mere text."""
    return name_of(program) in _START_NOTHING


def runs_tool(words: list[str], pattern: str) -> bool:
    """Say whether a command runs the tool that a pattern names.

    The name may be anywhere, because `docker run IMAGE ruff` and its like are too many to list.
    What a known wrapper starts is a command of its own.
    """
    if starts_nothing(words[0]):
        return False
    wrapped = unwrap(words)
    arguments = _packages_behind(words, wrapped[1]) if wrapped else words[1:]
    line = " ".join([name_of(words[0]), *arguments])
    return bool(re.search(rf"(?<![\w.=-])(?:{pattern})(?![\w./-])", line))


def tools_run_by(commands: Iterable[list[str]], patterns: Mapping[str, str]) -> list[str]:
    """Name the tools that any of these commands runs, given each tool's pattern by its name."""
    # Most commands run none, and one pattern is quicker to compile than many.
    any_tool = "|".join(patterns.values())
    with_a_tool = [words for words in commands if runs_tool(words, any_tool)]
    return [
        name
        for name, pattern in patterns.items()
        if any(runs_tool(words, pattern) for words in with_a_tool)
    ]


def _packages_behind(words: list[str], command: list[str]) -> list[str]:
    """Name the package of a wrapped program with another name, as in `uvx --from mypy dmypy`."""
    options = words[: len(words) - len(command)]
    packages = map(name_of, values(options, PACKAGE_OPTIONS))
    return [package for package in packages if command and package != name_of(command[0])]


def operands(words: list[str], valued: Collection[str] = ()) -> list[str]:
    """Give the words from the first that is neither an option nor an option's value."""
    at = 0
    while at < len(words) and words[at].startswith(("-", "+")) and words[at] != "-":
        at += 2 if words[at] in valued else 1
    return words[at:]


def positional(words: list[str], valued: Collection[str] = ()) -> list[str]:
    """Give the words that are no options, for programs that take options anywhere."""
    return [
        word
        for before, word in pairwise(["", *words])
        if not word.startswith("-") and before not in valued
    ]


def values(words: list[str], options: Collection[str]) -> list[str]:
    """Give what follows these options, as the next word or after `=`."""
    found = [word for before, word in pairwise(words) if before in options]
    for word in words:
        name, _, value = word.partition("=")
        if value and name in options:
            found.append(value)
    return found


def shell_call(arguments: list[str]) -> tuple[str, list[str]]:
    """Split a shell's arguments into the letters of its flags, and the script with its own."""
    script = operands(arguments, set(filter(_VALUED_SHELL_OPTION.fullmatch, arguments)))
    options = arguments[: len(arguments) - len(script)]
    flags = [word[1:] for word in options if re.fullmatch(r"-[A-Za-z]+", word)]
    return "".join(flags), script


def inline_script_at(words: list[str]) -> int | None:
    """If a command runs `sh -c TEXT` or its like, give the index of the text."""
    flags, script = shell_call(_shell_in(words)[1:])
    return len(words) - len(script) if "c" in flags and script else None


def is_shell_on_its_input(words: list[str]) -> bool:
    """Say whether a command runs a shell that takes its script from standard input."""
    shell = _shell_in(words)
    flags, script = shell_call(shell[1:])
    return bool(shell) and ("s" in flags or script in ([], ["-"]))


def _shell_in(words: list[str]) -> list[str]:
    """Give the words from a shell's name on. It may have a launcher, as in `docker run i sh`."""
    for at, word in enumerate(words):
        if name_of(word) in SHELLS and not starts_nothing(words[0]):
            return words[at:]
    return []


def unwrap(words: list[str]) -> tuple[str, list[str]] | None:
    """If a command only starts another, give the folder in which it does, and that command."""
    for size in (3, 2, 1):
        wrapper = " ".join([name_of(words[0]), *words[1:size]])
        if wrapper in _WRAPPERS:
            return _wrapped(wrapper, words[size:])
    return None


def _wrapped(wrapper: str, arguments: list[str]) -> tuple[str, list[str]]:
    command = operands(arguments, _WRAPPERS[wrapper].split())
    options = arguments[: len(arguments) - len(command)]
    if wrapper == "command" and options:  # `command -v x` runs nothing
        command = []
    elif wrapper == "uv run" and "-m" in options:
        command = ["python", "-m", *command]
    elif wrapper == "uv run" and command and command[0].endswith(".py"):
        command = ["python", *command]
    elif wrapper in _TAKE_A_NUMBER:
        command = command[1:]
    folders = values(options, ("-C", "--chdir", "--directory"))
    return (folders[-1] if folders else "."), command
