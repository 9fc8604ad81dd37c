"""Which package manager a project uses, and how to install things with it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from improve.project.dependencies import Registry, declared
from improve.project.folder import ProjectFolder


@dataclass(frozen=True)
class Manager:
    """A package manager, and the signs that a project uses it."""

    name: str
    registry: Registry
    files: tuple[str, ...]
    install: str  # all that the project declares
    add: str  # one more package, for development
    table: str = ""  # in pyproject.toml, below `tool`


# In order of precedence. The last of each registry is for projects that show no sign.
MANAGERS = (
    Manager("uv", "pip", ("uv.lock",), "uv sync --all-groups --all-extras", "uv add --dev", "uv"),
    Manager(
        "Poetry",
        "pip",
        ("poetry.lock",),
        "poetry install --all-extras",
        "poetry add --group dev",
        "poetry",
    ),
    Manager("PDM", "pip", ("pdm.lock", ".pdm-python"), "pdm install -G :all", "pdm add -d"),
    Manager("Hatch", "pip", (), "hatch env create", "hatch run pip install", "hatch.envs"),
    Manager("pip", "pip", (), "", "pip install"),
    Manager(
        "pnpm", "npm", ("pnpm-lock.yaml", "pnpm-workspace.yaml"), "pnpm install", "pnpm add -D"
    ),
    Manager("Yarn", "npm", ("yarn.lock", ".yarnrc.yml"), "yarn install", "yarn add -D"),
    Manager("Bun", "npm", ("bun.lock", "bun.lockb", "bunfig.toml"), "bun install", "bun add -d"),
    Manager("npm", "npm", ("package-lock.json",), "npm install", "npm install -D"),
)


def manager_of(folder: ProjectFolder, registry: Registry) -> Manager:
    """Find the manager of a folder, or of the workspace that it is a package of."""
    managers = [manager for manager in MANAGERS if manager.registry == registry]
    for place in folder.upward:
        for shows in (_is_named, _has_files, _has_settings):
            for manager in managers:
                if shows(place, manager):
                    return manager
    return managers[-1]


def _is_named(folder: ProjectFolder, manager: Manager) -> bool:
    named = str(folder.setting("package.json", "packageManager"))
    return manager.registry == "npm" and named.startswith(f"{manager.name.lower()}@")


def _has_files(folder: ProjectFolder, manager: Manager) -> bool:
    return any(name in folder for name in manager.files)


def _has_settings(folder: ProjectFolder, manager: Manager) -> bool:
    if manager.name == "Hatch" and folder.table("hatch.toml", "envs"):
        return True
    keys = manager.table.split(".")
    return bool(manager.table and folder.table("pyproject.toml", "tool", *keys))


def install_command(
    folder: ProjectFolder, registry: Registry, package: str, versions: Sequence[str] = ()
) -> str:
    """Give the command with which this project's maintainers would get a missing package.

    `versions` is what to add in place of the bare name, such as `ruff==0.6.9`.
    """
    manager = manager_of(folder, registry)
    if manager.install and package in declared(folder, registry):
        return manager.install
    return f"{manager.add} {shlex.join(versions or [package])}"
