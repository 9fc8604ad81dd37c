"""Supplies tools that are npm packages."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from improve.errors import ImproveError
from improve.process import Site
from improve.project.commands import commands_in
from improve.project.folder import ProjectFolder
from improve.project.managers import install_command
from improve.recipe.schema import Recipe
from improve.recipe.tools import NpmPackage, ToolEntry
from improve.workspace.environment import with_recipe
from improve.workspace.node import installed_version, uses_plug_n_play, with_package_programs
from improve.workspace.tools.supplied import (
    Installation,
    SuppliedTool,
    cached,
    described,
    no_such_program,
)

# The first of these that is on the PATH installs, in the folder that it is started in.
_INSTALLERS = (
    ("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", "."),
    ("bun", "add", "--ignore-scripts"),
)


def supply(tools: Sequence[ToolEntry], site: Site) -> Iterator[SuppliedTool]:
    project = ProjectFolder(site.folder)
    if any(tool.npm for tool in tools) and uses_plug_n_play(project):
        raise ImproveError(
            "The recipe's npm tools need a node_modules folder, which Yarn's Plug'n'Play does not "
            "make. Run `yarn config set nodeLinker node-modules && yarn install`, or write a "
            "recipe without 'tools' whose commands start with `yarn`."
        )
    for tool in tools:
        packages = [_with_version(NpmPackage.parse(text), project) for text in tool.npm]
        if not all(_is_installed(package, project) for package in packages):
            yield _supply(packages, tool.program, project, site)


def refuse_missing(recipe: Recipe, folder: Path, env: Mapping[str, str]) -> None:
    """Raise if the measure command starts a program that neither the project nor we provide."""
    project = ProjectFolder(folder)
    if uses_plug_n_play(project):
        return
    path = with_recipe(with_package_programs(env, folder), recipe.env, trusted=False)["PATH"]
    supplied = {tool.program for tool in recipe.tools}
    for sign in recipe.measure.reject or []:
        package = sign.missing.get("npm")
        if not package or package in supplied or shutil.which(package, path=path):
            continue
        started = [command.words[0] for command in commands_in(recipe.measure.command)]
        if package in started and "PATH=" not in recipe.measure.command:
            problem = sign.means or f"{package} is not installed"
            raise ImproveError(f"{problem}. Run `{install_command(project, 'npm', package)}`.")


def _with_version(package: NpmPackage, project: ProjectFolder) -> NpmPackage:
    """Replace a version such as `$vitest` by the installed version of that package."""
    if not package.versions.startswith("$"):
        return package
    other = package.versions.removeprefix("$")
    version = installed_version(project, other)
    if version is None:
        raise ImproveError(
            f"{other} is not installed in the project. "
            f"Run `{install_command(project, 'npm', other)}`."
        )
    return replace(package, versions=version)


def _is_installed(package: NpmPackage, project: ProjectFolder) -> bool:
    version = installed_version(project, package.name)
    return version is not None and package.accepts(version)


def _supply(
    packages: list[NpmPackage], program: str | None, project: ProjectFolder, site: Site
) -> SuppliedTool:
    wanted = [str(package) for package in packages]
    remedy = install_command(project, "npm", packages[0].name, wanted)

    def fill(folder: Path) -> None:
        _install(Installation(wanted, remedy, replace(site.installing_into(folder), folder=folder)))
        if program:
            _link_program(folder, program, wanted)

    folder = cached(packages[0].name, ["npm", wanted, program], fill)
    descriptions = []
    variables = {}
    for package in packages:
        version = installed_version(ProjectFolder(folder), package.name) or package.versions
        in_the_project = installed_version(project, package.name)
        descriptions.append(described(package.name, version, in_the_project))
        variables[_variable_for(package.name)] = str(folder / "node_modules" / package.name)
    programs = folder / "programs" if program else None
    return SuppliedTool(descriptions, programs, variables=variables)


def _install(installation: Installation) -> None:
    site = installation.site
    (site.folder / "package.json").write_text('{"private": true}\n')
    for command in _INSTALLERS:
        if shutil.which(command[0], path=site.env["PATH"]):
            installation.run([*command, *installation.packages])
            return
    raise installation.impossible("neither npm nor bun is on the PATH")


def _link_program(folder: Path, program: str, packages: list[str]) -> None:
    if not (folder / "node_modules/.bin" / program).exists():
        raise no_such_program(program, packages)
    (folder / "programs").mkdir()
    (folder / "programs" / program).symlink_to(f"../node_modules/.bin/{program}")


def _variable_for(package: str) -> str:
    return "IMPROVE_TOOL_" + re.sub(r"\W", "_", package.removeprefix("@")).upper()
