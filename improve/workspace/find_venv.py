"""Finds the virtual environment that a project's package manager made for it."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from improve import secrets
from improve.process.program import run_program
from improve.project.folder import ProjectFolder

_USUAL_NAMES = (".venv", "venv", "env")
_HATCH_FOR_TESTS = ("hatch-test", "test", "tests", "default")
_POETRY_CURRENT = " (Activated)"
_TIMEOUT = 60


def find_venv(project: ProjectFolder, env: Mapping[str, str]) -> Path | None:
    """Give the environment of a folder, or of the nearest one above it that has one."""
    for place in project.upward:
        for candidate in _candidates(place, env):
            if is_usable_venv(candidate):
                return candidate
    return None


def is_usable_venv(path: Path) -> bool:
    return (path / "pyvenv.cfg").is_file() and (path / "bin/python").exists()


def _candidates(place: ProjectFolder, env: Mapping[str, str]) -> Iterator[Path]:
    """Yield where the environment may be. A manager is only started if the files do not tell."""
    if "uv.lock" in place and env.get("UV_PROJECT_ENVIRONMENT"):
        yield place.path / env["UV_PROJECT_ENVIRONMENT"]
    if interpreter := place.text(".pdm-python").strip():
        yield (place.path / interpreter).parent.parent
    usual = [place.path / name for name in _USUAL_NAMES]
    if _hatch_settings(place):
        # Of Hatch's several environments, the default one often cannot run the tests.
        yield from filter(has_pytest, usual)
        yield from _of_hatch(place, env)
    yield from usual
    if "poetry.lock" in place or place.table("pyproject.toml", "tool", "poetry"):
        yield from _of_poetry(place, env)
    if not _hatch_settings(place) and _is_built_by_hatch(place):
        yield from _of_hatch(place, env)
    others = list(place.path.glob("*/pyvenv.cfg"))
    if len(others) == 1:
        yield others[0].parent


def _of_poetry(place: ProjectFolder, env: Mapping[str, str]) -> list[Path]:
    lines = _ask(["poetry", "env", "list", "--full-path", "--no-ansi"], place, env)
    current_first = sorted(lines, key=lambda line: not line.endswith(_POETRY_CURRENT))
    return [Path(line.removesuffix(_POETRY_CURRENT)) for line in current_first]


def _of_hatch(place: ProjectFolder, env: Mapping[str, str]) -> Iterator[Path]:
    """Yield the environments with pytest, and then the others."""
    defined = {"hatch-test", "default", *_hatch_settings(place)}
    without_pytest = []
    for name in _HATCH_FOR_TESTS:
        if name not in defined:
            continue
        for venv in map(Path, _ask(["hatch", "--no-color", "env", "find", name], place, env)):
            if has_pytest(venv):
                yield venv
            else:
                without_pytest.append(venv)
    yield from without_pytest


def _hatch_settings(place: ProjectFolder) -> dict[str, object]:
    in_pyproject = place.table("pyproject.toml", "tool", "hatch", "envs")
    return in_pyproject | place.table("hatch.toml", "envs")


def _is_built_by_hatch(place: ProjectFolder) -> bool:
    return bool(
        place.setting("pyproject.toml", "build-system", "build-backend") == "hatchling.build"
    )


def has_pytest(venv: Path) -> bool:
    return (venv / "bin/pytest").exists()


def _ask(command: list[str], place: ProjectFolder, env: Mapping[str, str]) -> list[str]:
    """Give the paths that a manager prints. There are none if it is not installed, or fails."""
    without_keys = secrets.without_secrets(env)  # it may load the project's plugins
    try:
        done = run_program(command, timeout=_TIMEOUT, cwd=place.path, env=without_keys)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [line for line in os.fsdecode(done.stdout).splitlines() if line.startswith("/")]
