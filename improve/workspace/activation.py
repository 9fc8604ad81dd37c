"""Gives commands the project's environment, however improve itself was started."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from improve.project.credentials import declare_credentials
from improve.project.dependencies import declared
from improve.project.folder import ProjectFolder
from improve.project.managers import manager_of
from improve.workspace import environment
from improve.workspace.find_venv import find_venv, has_pytest
from improve.workspace.node import uses_plug_n_play

_IN_UVS_CACHE = re.compile(r"(archive|builds)-v\d+")
_SIGNS_OF_A_TOOL = ("uv-receipt.toml", "pipx_metadata.json")


def project_variables(folder: Path, say: Callable[[str], None]) -> dict[str, str]:
    """Give the user's variables, with the project's Python environment active."""
    declare_credentials(folder)
    env = environment.inherited()
    _set_launchers_aside(env)
    is_active = _has_active_environment(env)
    if is_active and not _is_only_for_improve(env):
        return env
    venv = find_venv(ProjectFolder(folder), env)
    if venv and (has_pytest(venv) or not is_active):
        environment.activate(env, venv)
        name = os.path.relpath(venv, folder) if folder.is_relative_to(venv.parent) else venv
        say(f"No Python environment is active, so the project's {name} is used.")
    return env


def notes_on_packages(folder: Path, env: Mapping[str, str]) -> list[str]:
    """Say which of the project's dependencies commands will not find, and what to do about it."""
    project = ProjectFolder(folder)
    notes = []
    for_python = manager_of(project, "pip")
    if for_python.install and not _has_active_environment(env):
        notes.append(
            f"No Python environment of this project was found. Run `{for_python.install}`, "
            "or activate the one that you use."
        )
    has_packages = any("node_modules" in place for place in project.upward)
    if uses_plug_n_play(project):
        notes.append(
            "Under Yarn's Plug'n'Play, only commands that start with `yarn` find the project's "
            "packages."
        )
    elif "package.json" in project and declared(project, "npm") and not has_packages:
        notes.append(f"There is no node_modules. Run `{manager_of(project, 'npm').install}`.")
    return notes


def _has_active_environment(env: Mapping[str, str]) -> bool:
    python = environment.find_python(env)
    if python and (Path(python).parent.parent / "pyvenv.cfg").is_file():
        return True
    return _is_in_conda(env)


def _is_in_conda(env: Mapping[str, str]) -> bool:
    return env.get("CONDA_DEFAULT_ENV", "base") != "base"


def _is_only_for_improve(env: Mapping[str, str]) -> bool:
    """Whether the PATH leads to our own environment, which is not activated and has no pytest."""
    python = environment.find_python(env)
    ours = Path(sys.prefix)
    if python is None or Path(python).parent.parent.resolve() != ours.resolve():
        return False
    is_activated = "VIRTUAL_ENV" in env or _is_in_conda(env)
    return not is_activated and not has_pytest(ours)


def _set_launchers_aside(env: dict[str, str]) -> None:
    """Undo how `uvx` and `uv run --with` put environments of their own before the project's."""
    path = env["PATH"].split(os.pathsep)
    launchers = [entry for entry in path if _is_a_launchers(Path(entry).parent)]
    if not launchers:
        return
    env["PATH"] = os.pathsep.join(
        [*(entry for entry in path if entry not in launchers), *launchers]
    )
    if _is_a_launchers(Path(env.get("VIRTUAL_ENV", "/"))):
        del env["VIRTUAL_ENV"]
        _keep_added_packages(env, launchers)


def _is_a_launchers(venv: Path) -> bool:
    if not (venv / "pyvenv.cfg").is_file():
        return False
    is_a_tool = any((venv / sign).is_file() for sign in _SIGNS_OF_A_TOOL)
    return is_a_tool or _IN_UVS_CACHE.fullmatch(venv.parent.name) is not None


def _keep_added_packages(env: dict[str, str], launchers: list[str]) -> None:
    """Let Python still import what `uv run --with` added, after the project's own packages."""
    for programs in launchers:
        for packages in Path(programs).parent.glob("lib/*/site-packages"):
            # That file would bring back the editable installs of the user's checkout.
            if not (packages / "_uv_ephemeral_overlay.pth").exists():
                environment.prepend(env, environment.LIBRARIES, packages)
