"""Supplies those of a recipe's `tools` that the project's environment lacks."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from improve.errors import ImproveError
from improve.process import Site
from improve.project.folder import ProjectFolder
from improve.recipe.schema import Recipe
from improve.recipe.tools import ToolEntry
from improve.workspace.environment import LIBRARIES, prepend
from improve.workspace.tools.supplied import SuppliedTool


def supply_tools(
    tools: Sequence[ToolEntry], site: Site, say: Callable[[str], None]
) -> list[SuppliedTool]:
    """Install what commands at `site` would miss, unless it is in our cache, and say what."""
    if not tools:
        return []
    from improve.workspace.tools import npm, pip

    needed = [tool for tool in tools if not tool.optional]
    supplied = [*pip.supply(needed, site), *npm.supply(needed, site)]
    for tool in tools:
        if tool.optional and tool.model_copy(update={"optional": False}) not in needed:
            try:
                supplied += [*pip.supply([tool], site), *npm.supply([tool], site)]
            except ImproveError as error:
                say(str(error).partition("\n")[0])
                supplied.append(SuppliedTool([], missing=tool.program))
    if described := [package for tool in supplied for package in tool.packages]:
        packages = ", ".join(dict.fromkeys(described))
        say(f"Supplied by improve, outside the project's environment: {packages}.")
    return supplied


def refuse_missing_packages(recipe: Recipe, folder: Path, env: Mapping[str, str]) -> None:
    """Find an npm package that the checkout lacks, before its others are copied for nothing."""
    if "package.json" not in ProjectFolder(folder):
        return
    from improve.workspace.tools import npm

    npm.refuse_missing(recipe, folder, env)


def with_tools(env: Mapping[str, str], supplied: Sequence[SuppliedTool]) -> dict[str, str]:
    """Add the variables through which commands find the supplied tools."""
    result = dict(env)
    for tool in supplied:
        result.update(tool.variables)
        if tool.programs:
            prepend(result, "PATH", tool.programs)
        if tool.library:
            prepend(result, LIBRARIES, tool.library)
    return result
