"""How programs that start other programs read their arguments."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

_UV = "--with --with-requirements --with-editable -p --python --group --extra --package --project --from --env-file"
_NPX = "-p --package -w --workspace"
# Each runs the rest of its line. Beside it are its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "while", "until", "do"), ""),
    **dict.fromkeys(
        ("exec", "command", "nohup", "setsid", "cross-env", "taskset", "chrt", "valgrind"), ""
    ),
    **dict.fromkeys(
        ("poetry run", "pipenv run", "pdm run", "hatch run", "pipx run", "bundle exec"), ""
    ),
    **dict.fromkeys(("uv run", "uvx", "uv tool run"), f"{_UV} --directory"),
    **dict.fromkeys(
        ("npx", "bunx", "bun x", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), _NPX
    ),
    **dict.fromkeys(
        ("conda run", "mamba run", "micromamba run", "pixi run"), "-n --name -p --prefix -e"
    ),
    **dict.fromkeys(
        ("c8", "nyc"), "-r --reporter -x --exclude -n --include -c --config -o --lines"
    ),
    "env": "-u --unset -C --chdir",
    "timeout": "-s --signal -k --kill-after",
    "time": "-f --format -o --output",
    "nice": "-n",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g",
    "xargs": "-n -P -I -L -d -a",
    "perf stat": "-e -r -o -x",
}
_TAKE_A_NUMBER = ("timeout", "taskset", "chrt")
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
# These only print or search their arguments, so a tool's name among them means nothing.
QUOTERS = (
    "echo",
    "printf",
    "grep",
    "egrep",
    "rg",
    "cat",
    "test",
    "[",
    "ls",
    "rm",
    "wc",
    "sed",
    "which",
    "git",
)


@dataclass(frozen=True)
class Interpreter:
    valued: str = ""  # options that take a value
    no_script: str = ""  # options after which no argument is run as a script
    loads: str = ""  # options whose value is run too


_NODE = Interpreter(
    "--env-file --conditions -C --tsconfig --config",
    "-e --eval -p --print -c --check --test",
    "-r --require --import --loader --preload",
)
INTERPRETERS = {
    **dict.fromkeys(("node", "nodejs", "tsx", "ts-node", "bun", "deno"), _NODE),
    **dict.fromkeys(
        ("python", "pypy"), Interpreter("-W -X --rcfile --source --omit --include -o -s", "-c")
    ),
    **dict.fromkeys(
        ("ruby", "perl", "php", "lua", "Rscript", "julia"), Interpreter("-I", "-e -E -c -ne -pe")
    ),
    **dict.fromkeys(("awk", "gawk"), Interpreter("-F -v", "", "-f")),
}


def name_of(word: str) -> str:
    """`.venv/bin/python3.12` is python, and `@biomejs/biome@2` is biome."""
    return re.sub(r"(?:(?<=python)|(?<=pypy))[\d.]+$|(?<=.)@.*", "", posixpath.basename(word))


def operands(words: list[str], valued: Collection[str] = ()) -> list[str]:
    """The words from the first that is neither an option nor an option's value."""
    at = 0
    while at < len(words) and words[at].startswith(("-", "+")) and words[at] != "-":
        at += 2 if words[at] in valued else 1
    return words[at:]


def positional(words: list[str], valued: Collection[str] = ()) -> list[str]:
    """For programs that take options anywhere."""
    return [
        w for before, w in pairwise(["", *words]) if not w.startswith("-") and before not in valued
    ]


def values(words: list[str], options: Collection[str]) -> list[str]:
    """What follows these options, as the next word or after `=`."""
    apart = [word for before, word in pairwise(words) if before in options]
    return apart + [
        value
        for name, _, value in (word.partition("=") for word in words)
        if value and name in options
    ]


def unwrap(words: list[str]) -> tuple[str, list[str]] | None:
    """If the command only starts another: the folder in which it does, and that command."""
    for size in (3, 2, 1):
        if (name := " ".join([name_of(words[0]), *words[1:size]])) in _WRAPPERS:
            rest = operands(words[size:], _WRAPPERS[name].split())
            own = words[size : len(words) - len(rest)]
            if name == "command" and own:  # `command -v x` runs nothing
                return ".", []
            if name == "uv run" and ("-m" in own or (rest and rest[0].endswith(".py"))):
                rest = ["python", *(["-m"] if "-m" in own else []), *rest]
            return [".", *values(own, ("-C", "--chdir", "--directory"))][-1], rest[
                name in _TAKE_A_NUMBER :
            ]
    return None
