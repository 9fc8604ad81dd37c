"""Finds the folders that the programs on a PATH need, so that a sandbox can show only those.

A program's folder may lie beside credentials, as ~/.cargo/bin and ~/.docker/bin do. So its parent
is shown whole only if that bears the mark of an installation.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from improve.process.sandbox import SYSTEM_FOLDERS
from improve.process.sandbox_variables import TOOLCHAIN_PATHS

_MARKS_OF_AN_INSTALLATION = ("pyvenv.cfg", "conda-meta", "go.env", "release", "Cellar", "include")
_BESIDE_PROGRAMS = ("lib", "lib64", "libexec")
# What tools keep in the home folder: the variable that moves it, its usual place, and its parts.
_IN_THE_HOME_FOLDER = (
    ("GOPATH", "go", ["pkg/mod"]),
    ("CARGO_HOME", ".cargo", ["registry", "git/db", "git/checkouts"]),
    ("RUSTUP_HOME", ".rustup", [""]),
    ("PYENV_ROOT", ".pyenv", [""]),
    ("VOLTA_HOME", ".volta", [""]),
    ("COREPACK_HOME", ".cache/node/corepack", [""]),
    ("PNPM_HOME", ".local/share/pnpm", [".tools"]),
    ("", ".m2", ["repository"]),
    ("", ".tool-versions", [""]),
)
_MOST_LINKS = 10


def toolchain_paths(env: Mapping[str, str]) -> list[Path]:
    """List what exists of them. No such path is the home folder, or holds it."""
    found = set(_in_the_home_folder(env))
    for entry in _paths_in(env.get("PATH", "")):
        found.update(_needed_for_folder(entry))
    for name in TOOLCHAIN_PATHS:
        found.update(_paths_in(env.get(name, "")))
    found.update([path.resolve() for path in found])
    home = Path.home().resolve()
    shared = {*home.parents, home, home / ".local", Path("/tmp")}
    return sorted(path for path in found if path.exists() and path.resolve() not in shared)


def needed_for_program(program: Path) -> Iterator[Path]:
    """Yield what a program needs, at each place that its links lead through."""
    for _ in range(_MOST_LINKS):
        yield from _needed_beside(program.parent)
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))


@cache
def _needed_for_folder(folder: Path) -> frozenset[Path]:
    found = set(_needed_beside(folder))
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            if entry.is_symlink() and not is_of_the_system(os.path.realpath(entry)):
                found.update(needed_for_program(Path(entry)))
    return frozenset(found)


def _needed_beside(programs: Path) -> Iterator[Path]:
    yield programs
    prefix = programs.parent
    if "node_modules" in programs.parts:
        yield Path(*programs.parts[: programs.parts.index("node_modules") + 1])
    elif programs.name == "shims":  # of pyenv, rbenv, asdf or mise
        yield prefix
    elif programs.name == "bin":
        yield from (prefix / name for name in _BESIDE_PROGRAMS)
        if any((prefix / mark).exists() for mark in _MARKS_OF_AN_INSTALLATION):
            yield prefix


def _in_the_home_folder(env: Mapping[str, str]) -> Iterator[Path]:
    for variable, usual, parts in _IN_THE_HOME_FOLDER:
        for place in _paths_in(env.get(variable, "")) or [Path.home() / usual]:
            yield from (place / part for part in parts)


def _paths_in(value: str) -> list[Path]:
    entries = value.split(os.pathsep)
    return [Path(os.path.normpath(entry)) for entry in entries if os.path.isabs(entry)]


def is_of_the_system(path: str | Path) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in SYSTEM_FOLDERS))
