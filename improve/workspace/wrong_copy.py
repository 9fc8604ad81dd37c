"""Noticing a measurement that would read the user's checkout, where no attempt ever shows."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from improve.errors import ImproveError
from improve.files import within
from improve.git.repository import SYMLINK, Repository
from improve.recipe.schema import Recipe
from improve.workspace.generated import is_virtualenv

_WORD = re.compile(r"""[^\s'"`;|&()<>=:,]+""")
_RUNNERS = {"make": "Makefile", "just": "justfile"} | dict.fromkeys(
    ("npm", "pnpm", "yarn", "bun"), "package.json"
)
_COMMON_NAMES = {
    "__init__",
    "benchmarks",
    "docs",
    "examples",
    "lib",
    "scripts",
    "src",
    "tests",
    "tools",
    "utils",
}
_LARGEST_SCRIPT = 200_000


def own_packages(repository: Repository, files: Mapping[str, object]) -> list[str]:
    """The Python packages that this project provides, by the names that it is imported under."""
    layout = re.compile(
        rf"{re.escape(repository.prefix)}(?:(?:src/|lib/)?(\w+)/__init__|src/(\w+))\.py"
    )
    names = {match[1] or match[2] for path in files if (match := layout.fullmatch(path))}
    return sorted(names - _COMMON_NAMES - sys.stdlib_module_names)


def tripwire(
    home: Path, checkout: Path, environments: list[str], packages: list[str]
) -> dict[str, str]:
    """The variables that arm `inject/sitecustomize.py`."""
    (home / "stray").unlink(missing_ok=True)
    return {
        "IMPROVE_STRAY_HOME": str(home),
        "IMPROVE_STRAY_CHECKOUT": str(checkout),
        "IMPROVE_STRAY_EXEMPT": "\n".join(environments),
        "IMPROVE_STRAY_PACKAGES": " ".join(packages),
    }


def tripped(home: Path) -> str | None:
    try:
        kind, _, file = os.fsdecode((home / "stray").read_bytes()).partition(" ")
    except FileNotFoundError:
        return None
    if kind == "copy":
        return (
            f"it imported another copy of the project ({file}), which no change would reach. "
            "Install this one with `pip install -e .`"
        )
    return (
        f"it imported {file} from your checkout, not from the workspace, so no change would be measured. "
        "Activate the project's environment and call its Python by name, without a path; or use --in-place"
    )


def refuse_paths_to_the_checkout(
    recipe: Recipe, repository: Repository, root: Path, files: Mapping[str, tuple[str, str]]
) -> None:
    """Stop at an absolute path to tracked files: in a command, a script that it names, `env` or a link."""
    for where, text in _texts(recipe, root / repository.prefix):
        for path in _absolute_paths(text, repository.root):
            inside = within(Path(path), repository.root)
            if inside is not None and _is_tracked(inside, files):
                raise ImproveError(
                    f"{where} names {path}, which is in your checkout. Attempts are made in a separate workspace, "
                    "so none would be measured. Use a relative path, or run with --in-place."
                )
    for path in (path for path, (mode, _) in files.items() if mode == SYMLINK):
        inside = within(root / path, repository.root)
        if inside is not None and _is_tracked(inside, files):
            raise ImproveError(
                f"The link {path} leads to your checkout, so the workspace would measure the wrong files. "
                "Commit it as a relative link, or run with --in-place."
            )


def _is_tracked(path: str, files: Mapping[str, object]) -> bool:
    return path == "." or path in files or any(name.startswith(f"{path}/") for name in files)


def _texts(recipe: Recipe, folder: Path) -> Iterator[tuple[str, str]]:
    for name, value in recipe.env.items():
        yield f"The variable {name}", value
    for command in recipe.all_commands:
        yield f"The command `{command}`", command
        for word in _WORD.findall(command):
            script = folder / _RUNNERS.get(word, word)
            small = os.path.isfile(script) and script.stat().st_size < _LARGEST_SCRIPT
            if small and not is_virtualenv(script.parent.parent):
                yield _RUNNERS.get(word, word), os.fsdecode(script.read_bytes())


def _absolute_paths(text: str, checkout: Path) -> Iterator[str]:
    for rest in re.finditer(
        rf"(?<![\w./]){re.escape(str(checkout))}(?![\w.-])(/{_WORD.pattern})?", text
    ):
        yield rest[0]  # found this way, the checkout's own path may hold spaces
    for word in _WORD.findall(text):
        word = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/)", lambda _: os.path.expanduser("~"), word)
        if word.startswith("/") and "\0" not in word and f"{word} " not in str(checkout):
            yield word
