"""Tells a measure command that fixes the source from one that only writes its results."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from improve.checks.scope import Scope
from improve.project.paths import glob_matcher
from improve.recipe.schema import Recipe
from improve.source import SUFFIXES
from improve.text import listing

# What linters and formatters rewrite. Results go to other kinds of file, such as JSON or Markdown.
_SOURCE_SUFFIXES = {
    *SUFFIXES,
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".m", ".cs", ".swift", ".zig", ".dart"),
    *(".java", ".kt", ".kts", ".scala", ".groovy", ".clj", ".ex", ".exs", ".hs", ".ml"),
    *(".rb", ".php", ".pl", ".lua", ".r", ".jl", ".sh", ".bash", ".sql", ".tf", ".proto"),
    *(".vue", ".svelte", ".astro", ".css", ".scss", ".less"),
}
_is_built = glob_matcher(["dist/", "build/"])


def rewritten_source(
    recipe: Recipe, prefix: str, edited: Sequence[str], at_baseline: bool
) -> str | None:
    """Say why a reading is not of its commit, given the tracked files that measuring edited.

    A file that no worker may edit can be built from one that it did edit. At the baseline nothing
    has been edited, so there only `protect` marks a file as the command's output.
    """
    if not edited:
        return None
    scope = Scope(prefix, () if at_baseline else recipe.scope, protect=recipe.protect)
    sources = [path for path in edited if _is_source(path) and scope.allows(path)]
    if not sources:
        return None
    return (
        f"the command rewrote {listing(sources)}, so its numbers are not those of the commit. "
        "Turn off the tool's fixes, as with --no-fix, or list what it generates under 'protect'"
    )


def _is_source(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _SOURCE_SUFFIXES and not _is_built(path)
