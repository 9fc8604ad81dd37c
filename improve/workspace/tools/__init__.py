"""Supplies those of a recipe's `tools` that the project's environment lacks."""

from collections.abc import Callable, Mapping, Sequence

from improve.process import Site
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

    supplied = [*pip.supply(tools, site), *npm.supply(tools, site)]
    if supplied:
        packages = ", ".join(package for tool in supplied for package in tool.packages)
        say(f"Supplied by improve, outside the project's environment: {packages}.")
    return supplied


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
