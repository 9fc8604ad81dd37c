"""Supplies tools that are Python packages, for the project's own interpreter."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from improve.errors import ImproveError
from improve.files import remove
from improve.process import Site
from improve.project.dependencies import canonical
from improve.project.folder import ProjectFolder
from improve.project.managers import install_command
from improve.recipe.tools import ToolEntry
from improve.workspace.environment import find_python, our_ruff
from improve.workspace.python import PYTHON_SHEBANG, PythonEnvironment, inspect
from improve.workspace.tools.supplied import (
    Installation,
    SuppliedTool,
    cached,
    described,
    no_such_program,
)

_PACKAGES = "site-packages"
# The tool runs in the project's Python, so that pylint and mypy see the project's dependencies.
# It may depend on a release of the project itself, which is then no wrong copy.
_LAUNCHER = """#!/bin/sh
packages="${{0%/*}}/../site-packages"
export PYTHONPATH="$packages${{PYTHONPATH:+:$PYTHONPATH}}" IMPROVE_WRONG_COPY_PACKAGES=
exec {interpreter} "$packages/bin/{program}" "$@"
"""
# This one runs in a virtual environment of its own, which has no packages.
_ISOLATED_LAUNCHER = """#!/bin/sh
packages="${{0%/*}}/../site-packages"
export PYTHONPATH="$packages"
exec "$packages/../python/bin/python" "$packages/bin/{program}" "$@"
"""


def supply(tools: Sequence[ToolEntry], site: Site) -> Iterator[SuppliedTool]:
    python_tools = [tool for tool in tools if tool.pip]
    if not python_tools:
        return
    supplier = _Supplier(site)
    for tool in python_tools:
        if supplied := supplier.supply(tool):
            yield supplied


class _Supplier:
    """Compares tools with the Python environment of a site, and installs them beside it."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._command = find_python(site.env)
        self._python = inspect(self._command, site) if self._command else None
        self._path = self._python.path if self._python else []

    def supply(self, tool: ToolEntry) -> SuppliedTool | None:
        wanted = list(filter(self._applies, map(Requirement, tool.pip)))
        if all(_is_met(requirement, self._path) for requirement in wanted):
            return None
        if tool.program is None:
            return self._library(wanted)
        if tool.program == "ruff" and all(map(_is_met_by_our_ruff, wanted)):
            return self._our_ruff(is_pinned=bool(wanted[0].specifier))
        folder = self._installed(wanted, tool.program, bool(tool.isolated))
        return SuppliedTool(self._descriptions(wanted, folder), programs=folder / "programs")

    def _applies(self, requirement: Requirement) -> bool:
        if requirement.marker is None or self._python is None:
            return True
        version = self._python.version
        return requirement.marker.evaluate(
            {"python_full_version": version, "python_version": version.rpartition(".")[0]}
        )

    def _our_ruff(self, is_pinned: bool) -> SuppliedTool | None:
        ours = our_ruff()
        on_path = shutil.which("ruff", path=self._site.env["PATH"])
        if not is_pinned and on_path and not os.path.samefile(on_path, ours):
            return None
        folder = cached("ruff", [ours], lambda folder: (folder / "ruff").symlink_to(ours))
        description = described("ruff", metadata.version("ruff"), _version("ruff", self._path))
        return SuppliedTool([description], programs=folder)

    def _library(self, wanted: list[Requirement]) -> SuppliedTool:
        """Supply packages that come last on `sys.path`, and so must suit those before them."""
        missing = [requirement for requirement in wanted if not _is_met(requirement, self._path)]
        for requirement in missing:
            if version := _version(requirement.name, self._path):
                why = f"the project's own {requirement.name} {version} would be imported instead"
                raise self._installation([requirement]).impossible(why)
        folder = self._installed(missing)
        if pins := self._pins_for_conflicts(folder):
            folder = self._installed([*missing, *pins])
        return SuppliedTool(self._descriptions(missing, folder), library=folder / _PACKAGES)

    def _pins_for_conflicts(self, folder: Path) -> list[Requirement]:
        """Pin each package of the project's whose version does not suit those in `folder`."""
        pins = set()
        for distribution in metadata.distributions(path=[str(folder / _PACKAGES)]):
            if _version(distribution.name, self._path):
                continue  # never imported
            for needed in filter(self._applies, _requirements_of(distribution)):
                version = _version(needed.name, self._path)
                if version and not _is_met(needed, self._path):
                    pins.add(f"{needed.name}=={version}")
        return [Requirement(pin) for pin in sorted(pins)]

    def _descriptions(self, wanted: list[Requirement], folder: Path) -> list[str]:
        descriptions = []
        for requirement in wanted:
            name = requirement.name
            version = _version(name, [str(folder / _PACKAGES)]) or ""
            descriptions.append(described(name, version, _version(name, self._path)))
        return descriptions

    def _installation(self, wanted: list[Requirement]) -> Installation:
        packages = [str(requirement) for requirement in wanted]
        project = ProjectFolder(self._site.folder)
        remedy = install_command(project, "pip", canonical(wanted[0].name), packages)
        return Installation(packages, remedy, self._site)

    def _installed(
        self, wanted: list[Requirement], program: str | None = None, isolated: bool = False
    ) -> Path:
        """Give the cache's folder with these packages, and a launcher for `program`."""
        python = self._python
        if python is None or self._command is None:
            raise ImproveError(
                f"The recipe needs {wanted[0]}, but there is no python3 on the PATH that starts. "
                "Activate the project's environment."
            )
        packages = [str(requirement) for requirement in wanted]
        interpreter = Path(self._command).name

        def fill(folder: Path) -> None:
            site = self._site.installing_into(folder)
            installation = replace(self._installation(wanted), site=site)
            _install(installation, python, folder)
            if program and not (folder / _PACKAGES / "bin" / program).is_file():
                raise no_such_program(program, packages)
            if isolated:
                venv = [python.executable, "-I", "-m", "venv", "--without-pip"]
                installation.run([*venv, str(folder / "python")])
            if program:
                _write_launcher(folder, program, interpreter, isolated)

        key = ["pip", packages, program, interpreter, python.abi]
        if isolated:
            key.append(os.path.realpath(python.executable))  # which its environment links to
        return cached(wanted[0].name, key, fill)


def _version(name: str, path: list[str]) -> str | None:
    found = next(iter(metadata.distributions(name=name, path=path)), None)
    return found.version if found else None


def _accepts(requirement: Requirement, version: str) -> bool:
    try:
        return requirement.specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return not requirement.specifier


def _is_met(requirement: Requirement, path: list[str]) -> bool:
    version = _version(requirement.name, path)
    return version is not None and _accepts(requirement, version)


def _is_met_by_our_ruff(requirement: Requirement) -> bool:
    return canonical(requirement.name) == "ruff" and _accepts(requirement, metadata.version("ruff"))


def _requirements_of(distribution: metadata.Distribution) -> Iterator[Requirement]:
    for text in distribution.requires or []:
        try:
            yield Requirement(text)
        except InvalidRequirement:
            continue


def _install(installation: Installation, python: PythonEnvironment, folder: Path) -> None:
    arguments = ["--quiet", "--target", str(folder / _PACKAGES), *installation.packages]
    for_pip = ["-m", "pip", "install", "--no-user", "--no-input", *arguments]
    if _version("pip", python.path):
        installation.run([python.executable, *for_pip])
    elif shutil.which("uv", path=installation.site.env["PATH"]):
        installation.run(["uv", "pip", "install", "--python", python.executable, *arguments])
    else:
        with_pip = folder / "installer"
        installation.run([python.executable, "-I", "-m", "venv", str(with_pip)])
        installation.run([str(with_pip / "bin/python"), *for_pip])
        remove(with_pip)


def _write_launcher(folder: Path, program: str, interpreter: str, isolated: bool) -> None:
    with (folder / _PACKAGES / "bin" / program).open("rb") as file:
        is_python = PYTHON_SHEBANG.match(file.read(4096))
    launcher = folder / "programs" / program
    launcher.parent.mkdir()
    runs_with = shlex.quote(interpreter) if is_python else ""
    template = _ISOLATED_LAUNCHER if isolated and is_python else _LAUNCHER
    launcher.write_text(template.format(interpreter=runs_with, program=program))
    launcher.chmod(0o755)
