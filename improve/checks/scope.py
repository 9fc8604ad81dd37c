"""What a worker may edit."""

from collections.abc import Sequence

from pathspec import GitIgnoreSpec

INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude")
_INSTRUCTIONS = {name.casefold() for name in INSTRUCTIONS}  # macOS would open claude.md for CLAUDE.md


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
        self.layers = [list(patterns) for patterns in (scope, narrowed) if patterns]  # a path must match each
        self._allowed = [
            GitIgnoreSpec.from_lines(["*", *layer] if all(line.startswith("!") for line in layer) else layer)
            for layer in self.layers
        ]
        self._protected = GitIgnoreSpec.from_lines(protect)

    def objection(self, path: str) -> str | None:
        """Why the path may not be edited, or None if it may."""
        if path in self.recipe_files or _INSTRUCTIONS & set(path.casefold().split("/")):
            return "is protected"
        if not path.startswith(self.prefix):
            return f"is outside {self.prefix}"
        local = path.removeprefix(self.prefix)
        if self._protected.match_file(local):
            return "is protected"
        return None if all(spec.match_file(local) for spec in self._allowed) else "is out of scope"

    def allows(self, path: str) -> bool:
        return self.objection(path) is None
