"""Learns the command for a job, such as the tests, from a script that is not defined."""

from __future__ import annotations

import re

from improve.memory.mistakes.paths import folder_after
from improve.memory.mistakes.shell import NAME, launcher_length, proven, steps_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from improve.memory.mistakes import Record

# For each runner: how a rule spells it, and its error for a script that is not defined.
_RUNNERS = {
    "npm": ("npm run", r'[Mm]issing script: "?SCRIPT(?:"|\s|$)'),
    "pnpm": ("pnpm run", r'Missing script: "?SCRIPT(?:"|\s|$)|Command "SCRIPT" not found'),
    "yarn": ("yarn run", r'Command "SCRIPT" not found|find a script named "SCRIPT"'),
    "bun": ("bun run", r'Script not found "SCRIPT"'),
    "make": ("make", r"No rule to make target [`']SCRIPT'\."),
    "just": ("just", r"does not contain recipe `SCRIPT`"),
    "mise": ("mise run", r"no task '?SCRIPT'? found"),
    "task": ("task", r'Task "SCRIPT" does not exist'),
}
_HARMLESS_OPTION = r"-s|--silent|-j\d*"  # others may choose another package or makefile
# The commands that do a job without a script of that name.
_TOOLS = {
    "test": (
        *("pytest", "unittest", "tox", "vitest run", "vitest", "jest", "mocha", "bun test"),
        *("node --test", "go test", "cargo test", "dotnet test", "ctest", "make check"),
    ),
    "lint": ("eslint", "biome check", "ruff check", "flake8", "golangci-lint run", "cargo clippy"),
    "typecheck": ("tsc --noEmit", "mypy", "pyright"),
    "build": ("go build", "cargo build", "dotnet build", "vite build", "next build"),
}
_ONLY_ASKS = {"--version", "-V", "--help", "-h", "--collect-only", "--list", "--init", "--dry-run"}
# Words that leave a job the same. Any other may not: `lint:fix` is not `lint`.
_SAME_WORK = {"unit", "all", "ci", "run"}


def failure(command: str, error: str, root: str) -> Record | None:
    if not any(re.search(sign.replace("SCRIPT", r"\S+"), error) for _, sign in _RUNNERS.values()):
        return None  # which spares most failures the parser
    steps = steps_of(command)
    for index, (words, _) in enumerate(steps):
        script = _script_in(words)
        if not script:
            continue
        _, sign = _RUNNERS[words[0]]
        folder = folder_after(steps[:index], ".", root)
        if folder and re.search(sign.replace("SCRIPT", re.escape(script)), error):
            return {"cause": "script", "runner": words[0], "script": script, "folder": folder}
    return None


def fix(failed: Record, command: str, root: str) -> str | None:
    tools = _TOOLS.get(_job(failed["script"]), ())
    if not any(way.split()[0] in command for way in (*_RUNNERS, *tools)):
        return None  # which spares most calls the parser
    guess = _spelled(failed["runner"], failed["script"])
    steps = steps_of(command)
    for index in proven(steps):
        words, _ = steps[index]
        way = _tool_in(words, tools) or _script_like(failed["script"], words)
        folder = folder_after(steps[:index], failed["folder"], root)
        if not way or not folder:
            continue
        if way != guess and folder == failed["folder"]:
            place = "here" if folder == "." else f"in `{folder}/`"
            return f"`{guess}` is not defined {place}; use `{way}`"
        if way == guess and failed["folder"] == "." and folder != ".":
            return f"Run `{guess}` in the folder `{folder}/`"
    return None


def _script_in(words: list[str]) -> str | None:
    """Name the script that a runner's command asks for."""
    runner, *arguments = words
    if runner not in _RUNNERS or words[:2] == ["bun", "test"]:
        return None
    if "--" in arguments:
        arguments = arguments[: arguments.index("--")]
    arguments = [word for word in arguments if not re.fullmatch(_HARMLESS_OPTION, word)]
    if len(arguments) == 2 and arguments[0] == "run" and _RUNNERS[runner][0] != runner:
        arguments = arguments[1:]
    if len(arguments) == 1 and re.fullmatch(NAME, arguments[0], re.ASCII):
        return arguments[0]
    return None


def _spelled(runner: str, script: str) -> str:
    """Spell a command in one way, so that `npm test` and `npm run test` are one lesson."""
    if runner in ("npm", "pnpm", "yarn") and script in ("test", "start"):
        return f"{runner} {script}"
    prefix, _ = _RUNNERS[runner]
    return f"{prefix} {script}"


def _words(script: str) -> list[str]:
    return [word.removesuffix("s") for word in re.split("[-_:.]", script.lower())]


def _job(script: str) -> str:
    return "".join(_words(script))


def _script_like(guess: str, words: list[str]) -> str | None:
    """Spell this command, if its script is the guessed one by a longer or a shorter name."""
    script = _script_in(words)
    if not script:
        return None
    fewer, more = sorted((set(_words(guess)), set(_words(script))), key=len)
    is_a_known_job = "".join(fewer) in _TOOLS  # `deploy:all` is no stand-in for `deploy`
    is_a_variant = is_a_known_job and fewer <= more and more - fewer <= _SAME_WORK
    if is_a_variant or _job(script) == _job(guess):
        return _spelled(words[0], script)
    return None


def _tool_in(words: list[str], tools: tuple[str, ...]) -> str | None:
    """Give the tool that this command runs, with its launcher and without its arguments."""
    if _ONLY_ASKS.intersection(words):
        return None
    for start in (0, launcher_length(words)):
        for tool in tools:
            end = start + len(tool.split())
            if words[start:end] == tool.split():
                return " ".join(words[:end])
    return None
