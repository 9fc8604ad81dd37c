"""Decides which paths a worker may edit, and which source it is to aim at."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from improve.project.paths import glob_matcher
from improve.recipe.backends import agent_files
from improve.recipe.schema import Recipe
from improve.record.events import OfferedChange, Started

_AGENT_FILES = agent_files()


def is_agent_file(path: str) -> bool:
    """Whether an agent could open the path as its own. macOS opens claude.md for CLAUDE.md."""
    parts = path.casefold().split("/")
    return any(name.casefold() in parts for name in _AGENT_FILES)


def _layer_matcher(layer: Sequence[str]) -> Callable[[str], bool]:
    only_excludes = all(line.startswith("!") for line in layer)
    return glob_matcher(["*", *layer] if only_excludes else layer)


class Scope:
    """The paths that a worker may edit in one run.

    Paths given to it are from the repository's root; its patterns are from the run's folder.
    """

    def __init__(
        self,
        prefix: str,
        scope: Sequence[str] = (),
        narrowed: Sequence[str] = (),
        protect: Sequence[str] = (),
        recipe_files: Sequence[str] = (),
        declined: Sequence[OfferedChange] = (),
    ) -> None:
        self.prefix = prefix
        self.protect = protect
        self.recipe_files = recipe_files
        self.declined = declined  # changes that a reviewer has turned down
        # A path must match each layer.
        self.layers = [list(patterns) for patterns in (scope, narrowed) if patterns]
        self._allowed = [_layer_matcher(layer) for layer in self.layers]
        self._protected = glob_matcher(protect)

    def objection(self, path: str, is_new: bool = False) -> str | None:
        """Says why the path may not be edited or, with `is_new`, created. None if it may."""
        if path in self.recipe_files:
            return "is protected"
        if is_agent_file(path) and (is_new or not self.is_lookalike_page(path)):
            return "is protected"
        if not path.startswith(self.prefix):
            return f"is outside {self.prefix}"
        local = path.removeprefix(self.prefix)
        if self._protected(local):
            return "is protected"
        if not all(matches(local) for matches in self._allowed):
            return "is out of scope"
        return None

    def allows(self, path: str) -> bool:
        return self.objection(path) is None

    def is_lookalike_page(self, path: str) -> bool:
        """Whether this is a page, such as docs/agents.md, that is named like instructions.

        It differs from them in case, and is not in a folder from the root down to the run's,
        where every agent looks as it starts. A worker may edit such a page, but not add one:
        on macOS, an agent that works in that folder would read it.
        """
        page = PurePosixPath(path)
        folder = page.parent
        return (
            page.suffix == ".md"
            and is_agent_file(page.name)
            and page.name not in _AGENT_FILES
            and not is_agent_file(str(folder))
            and not PurePosixPath(self.prefix).is_relative_to(folder)
        )


def aim_matcher(recipe: Recipe) -> Callable[[str], bool]:
    """Match the source within `focus` and outside `skip`, by its path from the run's folder."""
    is_in_focus = _layer_matcher(recipe.focus)
    is_skipped = glob_matcher(recipe.skip)
    return lambda path: is_in_focus(path) and not is_skipped(path)


def scope_of(prefix: str, recipe: Recipe, started: Started) -> Scope:
    files = started.recipe_files
    declined = started.pull_request.declined
    return Scope(prefix, recipe.scope, started.narrowed, recipe.protect, files, declined)
