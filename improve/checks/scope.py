"""What a worker may edit."""

from collections.abc import Callable, Sequence

from pathspec import GitIgnoreSpec, PathSpec

from improve.recipe.schema import Recipe
from improve.record.events import Started

INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude")
# An agent obeys these too, and some can name commands, which its next call would run with its key.
_AGENT_SETTINGS = (
    "GEMINI.md",
    ".gemini",
    ".codex",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".aider.conf.yml",
)
_INSTRUCTIONS = {
    name.casefold() for name in INSTRUCTIONS + _AGENT_SETTINGS
}  # macOS opens claude.md for CLAUDE.md


def _matcher(lines: Sequence[str]) -> Callable[[str], bool]:
    """The last line that matches decides. In git itself, `!vendor/` would not take `*.py` back."""
    return PathSpec(GitIgnoreSpec.from_lines(lines).patterns).match_file


class Scope:
    """Paths given to it are from the repository's root; its patterns are from the run's folder."""

    def __init__(
        self,
        prefix: str,
        scope: Sequence[str] = (),
        narrowed: Sequence[str] = (),
        protect: Sequence[str] = (),
        recipe_files: Sequence[str] = (),
    ) -> None:
        self.prefix, self.protect, self.recipe_files = prefix, protect, recipe_files
        self.layers = [
            list(patterns) for patterns in (scope, narrowed) if patterns
        ]  # a path must match each
        self._allowed = [
            _matcher(["*", *layer] if all(line.startswith("!") for line in layer) else layer)
            for layer in self.layers
        ]
        self._protected = _matcher(protect)

    def objection(self, path: str) -> str | None:
        """Why the path may not be edited, or None if it may."""
        if path in self.recipe_files or _INSTRUCTIONS & set(path.casefold().split("/")):
            return "is protected"
        if not path.startswith(self.prefix):
            return f"is outside {self.prefix}"
        local = path.removeprefix(self.prefix)
        if self._protected(local):
            return "is protected"
        return None if all(matches(local) for matches in self._allowed) else "is out of scope"

    def allows(self, path: str) -> bool:
        return self.objection(path) is None


def scope_of(prefix: str, recipe: Recipe, started: Started) -> Scope:
    return Scope(prefix, recipe.scope, started.narrowed, recipe.protect, started.recipe_files)
