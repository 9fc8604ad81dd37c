"""Notices a measurement that would read the user's checkout, where no attempt ever shows."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from improve.errors import ImproveError
from improve.files import within
from improve.git.repository import SYMLINK, Repository
from improve.project.folder import ProjectFolder
from improve.project.managers import manager_of
from improve.project.programs import name_of, positional, values
from improve.project.scripts import scripts_in
from improve.project.task_files import TaskFile
from improve.project.trace import Trace
from improve.recipe.schema import Recipe
from improve.workspace.generated import is_virtualenv

# What may be a path, in text of any language.
_PATH = re.compile(r"""[^\s'"`;|&()<>=:,]+""")
_HOME = re.compile(r"^(~|\$HOME|\$\{HOME\})(?=/)")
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
_OUTPUT_OPTION = re.compile(r"-o|--(?:out|output|log)(?:-?file)?|--export-\w+")


def own_packages(repository: Repository, files: Mapping[str, object]) -> list[str]:
    """List the Python packages that this project provides, by the names that import them."""
    layout = re.compile(
        rf"{re.escape(repository.prefix)}(?:(?:src/|lib/)?(\w+)/__init__|src/(\w+))\.py"
    )
    names = {match[1] or match[2] for match in map(layout.fullmatch, files) if match}
    return sorted(names - _COMMON_NAMES - sys.stdlib_module_names)


def tripwire(
    note: Path, private: Path, checkout: Path, environments: list[str], packages: list[str]
) -> dict[str, str]:
    """Give the variables that make `inject/sitecustomize.py` note an import of a wrong copy."""
    note.unlink(missing_ok=True)
    return {
        "IMPROVE_WRONG_COPY_NOTE": str(note),
        "IMPROVE_WRONG_COPY_FOLDER": str(private),
        "IMPROVE_WRONG_COPY_CHECKOUT": str(checkout),
        "IMPROVE_WRONG_COPY_EXEMPT": "\n".join(environments),
        "IMPROVE_WRONG_COPY_PACKAGES": " ".join(packages),
    }


def tripped(note: Path, folder: Path) -> str | None:
    """Describe the wrong copy that the last measurement imported, if it did."""
    try:
        kind, _, file = os.fsdecode(note.read_bytes()).partition(" ")
    except FileNotFoundError:
        return None
    if kind == "copy":
        install = manager_of(ProjectFolder(folder), "pip").install or "pip install -e ."
        return (
            f"it imported another copy of the project ({file}), which no change would reach. "
            f"Install this one with `{install}`"
        )
    return (
        f"it imported {file} from your checkout, not from the workspace, so no change would be "
        "measured. Activate the project's environment and call its Python by name, without a "
        "path; or use --in-place"
    )


def refuse_paths_to_the_checkout(
    recipe: Recipe, repository: Repository, root: Path, files: Mapping[str, tuple[str, str]]
) -> None:
    """Stop at an absolute path to tracked files: in a command, its files, `env` or a link."""

    def is_tracked_in_checkout(path: Path) -> bool:
        inside = within(path, repository.root)
        if inside is None:
            return False
        is_folder = inside == "." or any(name.startswith(f"{inside}/") for name in files)
        return is_folder or inside in files

    for where, text in _texts(recipe, _WorkspaceFiles(root, list(files)), repository.prefix):
        for path in _absolute_paths(text, repository.root):
            if is_tracked_in_checkout(Path(path)):
                raise ImproveError(
                    f"{where} names {path}, which is in your checkout. Attempts are made in a "
                    "separate workspace, so none would be measured. Use a relative path, or run "
                    "with --in-place."
                )
    for path, (mode, _) in files.items():
        if mode == SYMLINK and is_tracked_in_checkout(root / path):
            raise ImproveError(
                f"The link {path} leads to your checkout, so the workspace would measure the "
                "wrong files. Commit it as a relative link, or run with --in-place."
            )


class _WorkspaceFiles:
    """The files on disk that may be scripts, including those that git does not track."""

    def __init__(self, root: Path, tracked: list[str]) -> None:
        self._root = root
        self.paths = tracked

    def __contains__(self, path: str) -> bool:
        file = self._root / path
        if not os.path.isfile(file) or is_virtualenv(file.parent.parent):
            return False
        return os.access(file, os.R_OK) and file.stat().st_size < _LARGEST_SCRIPT

    def read(self, path: str) -> bytes | None:
        return (self._root / path).read_bytes() if path in self else None

    def is_executable(self, path: str) -> bool:
        return path in self and os.access(self._root / path, os.X_OK)


def _texts(recipe: Recipe, files: _WorkspaceFiles, prefix: str) -> Iterator[tuple[str, str]]:
    """Yield each text in which a path could lead a command astray, after what to call it."""
    for name, value in recipe.env.items():
        yield f"The variable {name}", value
    for command in recipe.all_commands:
        yield f"The command `{command}`", command
    trace = Trace(files, into_timed=True)
    trace.follow_all(recipe.all_commands, prefix, recipe.env)
    for path, text in _executed(trace):
        yield path.removeprefix(prefix), text
    committed = set(files.paths)
    for path in sorted(_given_as_input(trace)):
        if path in committed or files.is_executable(path):
            yield path.removeprefix(prefix), os.fsdecode(files.read(path) or b"")


def _executed(trace: Trace) -> Iterator[tuple[str, str]]:
    """Yield the code that the commands run, after its file."""
    for path in sorted(trace.scripts | trace.outside_scripts):
        yield path, os.fsdecode(trace.files.read(path) or b"")
    for path, name in sorted(trace.package_scripts):
        yield path, scripts_in(trace.text(path)).get(name, "")
    for (path, just), calls in trace.goals.items():
        tasks = TaskFile(os.fsdecode(trace.files.read(path) or b""), just)
        for goals in calls:
            yield path, "\n".join(line for _, line in tasks.lines(goals))


def _given_as_input(trace: Trace) -> set[str]:
    """Name what the commands have as an argument or as input, unless one of them writes to it."""
    given = set(trace.redirected_in)
    written = set(trace.redirected_out)
    for state, words in trace.commands:
        arguments = words[1:]
        parts = _PATH.findall(" ".join(arguments))  # of `--config=a.ini` or `a.py::test_b`
        given.update(state.path(word) or state.absolute(word) for word in [*arguments, *parts])
        written.update(state.path(word) or state.absolute(word) for word in _outputs_of(words))
    task_files = {path for path, _ in trace.goals}  # only the targets that run count
    return given - written - task_files


def _outputs_of(words: list[str]) -> list[str]:
    """List the arguments that name a file which the command writes."""
    if name_of(words[0]) == "tee":
        return positional(words[1:])
    names = [word.partition("=")[0] for word in words]
    return values(words, set(filter(_OUTPUT_OPTION.fullmatch, names)))


def _absolute_paths(text: str, checkout: Path) -> Iterator[str]:
    # The checkout's own path may hold spaces, so it is looked for as a whole.
    in_checkout = rf"(?<![\w./]){re.escape(str(checkout))}(?![\w.-])(?:/{_PATH.pattern})?"
    yield from re.findall(in_checkout, text)
    for word in _PATH.findall(text):
        path = _HOME.sub(lambda _: os.path.expanduser("~"), word)
        if path.startswith("/") and "\0" not in path and f"{path} " not in str(checkout):
            yield path
