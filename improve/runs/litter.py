"""Finds what a worker left behind without meaning to, so that its attempt can do without it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property

from improve.checks.scope import Scope
from improve.project.paths import glob_matcher, with_folders
from improve.recipe.schema import Recipe
from improve.recipe.task import TaskRecipe
from improve.record.journal import Journal
from improve.source import language_of
from improve.text import listing
from improve.workspace.byproducts import Byproducts, content_hash, wording_hash
from improve.workspace.generated import is_generated
from improve.workspace.removed import Removal, Removed
from improve.workspace.repair import is_a_mount_point
from improve.workspace.scan import Scan
from improve.workspace.tree import Tree

MOST_REMOVED = 50  # paths that are stored with an attempt
# Where coding agents, their wrappers and their MCP servers keep sessions, logs and caches.
_AGENT_STATE = (
    *(".claude", ".claude.json", ".codex", ".gemini", ".opencode", ".aider.*", ".crush"),
    *(".omx", ".omc", ".sisyphus", ".claude-flow", ".swarm", ".hive-mind", ".superpowers"),
    *(".serena", ".specstory", ".playwright-mcp", ".remember", ".copilot"),
)
# What an agent would obey there. Writing that is no accident, and the scope refuses it.
_AGENT_SETTINGS = (
    *("**/.claude/settings.json", "**/.gemini/settings.json", "**/.codex/config.toml"),
    *(".aider.conf.yml", "CLAUDE.md", "AGENTS.md", "GEMINI.md", "SKILL.md", "opencode.json*"),
    *("**/.claude/agents/", "**/.claude/commands/", "**/.claude/hooks/", "**/.claude/rules/"),
    *("**/.codex/rules/", "**/.gemini/commands/", "**/.opencode/plugin*/", "**/.opencode/tool*/"),
)
# Hidden folders that projects commit.
_CONFIGURATION = {
    *(".github", ".gitlab", ".gitea", ".forgejo", ".circleci", ".buildkite", ".woodpecker"),
    *(".azure-pipelines", ".teamcity", ".tekton", ".ci", ".ebextensions", ".platform", ".docker"),
    *(".husky", ".githooks", ".changeset", ".changes", ".reuse", ".well-known", ".devcontainer"),
    *(".vscode", ".config", ".cargo", ".sqlx", ".mvn", ".yarn", ".bundle", ".dvc", ".streamlit"),
    *(".storybook", ".vitepress", ".vuepress", ".snapshots", ".clusterfuzzlite"),
}
_CERTAIN: tuple[Removal, ...] = ("agent_state", "byproduct")
_NOTES: dict[Removal, str] = {
    "agent_state": "Attempts leave out an agent's own state",
    "byproduct": "Attempts leave out what the recipe's commands write or delete themselves",
    "hidden_folder": "Left out a new hidden folder, which was taken for a tool's state",
    "rewritten": "Left out changes to files that the recipe's commands also rewrite",
}


@dataclass
class LitterFinder:
    """Tells an attempt's litter from its work. What has been asked for by name is never litter."""

    tree: Tree  # at the commit that the worker began from
    recipe: Recipe
    scope: Scope
    byproducts: Byproducts
    action: str  # the worker's own word on what it changed

    def find(self, scan: Scan) -> dict[str, Removed]:
        """Map each path of a scan that is litter to the file or folder that it is a part of."""
        new = [path for path in scan.new if not is_generated(path)]
        found = {path: litter for path in new if (litter := self._new_litter(path))}
        for path in filter(self._is_a_mount_point, scan.new + scan.ignored):
            found[path] = Removed(path, "agent_state")
        for path in scan.ignored:
            if state := _agent_state_in(path):
                found[path] = Removed(state, "agent_state")

        doubtful = {}
        for path in scan.tracked:
            why = self._rewrite_of(path)
            if why == "rewritten" and self.scope.allows(path):
                doubtful[path] = Removed(path, why)
            elif why:
                found[path] = Removed(path, why)
        # With no other change, those files are what the worker has worked on.
        has_other_work = any(it not in found and it not in doubtful for it in new + scan.tracked)
        return found | doubtful if has_other_work else found

    def _is_a_mount_point(self, path: str) -> bool:
        try:
            return is_a_mount_point((self.tree.root / path).lstat())
        except OSError:
            return False

    def _new_litter(self, path: str) -> Removed | None:
        if path in self.byproducts.new:
            return None if self._is_meant(path) else Removed(path, "byproduct")
        if not path.startswith(".") and "/." not in path:
            return None
        if state := _agent_state_in(path):
            is_meant = _is_named(state, self._asked_for) or _settings_matcher()(path)
            return None if is_meant else Removed(state, "agent_state")
        folder = self._new_hidden_folder(path)
        if folder and not _is_named(folder, [self.action, *self._asked_for, *self.recipe.commands]):
            return Removed(folder, "hidden_folder")
        return None

    def _rewrite_of(self, path: str) -> Removal | None:
        """Say whether a tracked file's change is the commands' doing: surely, or probably."""
        seen = self.byproducts.rewritten.get(path)
        if not seen or self._is_meant(path):
            return None
        file = self.tree.root / path
        is_the_same = content_hash(file) in seen
        if not self.scope.allows(path):  # it could never be kept
            return "byproduct" if is_the_same else "rewritten"
        if language_of(path):  # a worker may well make the same edit as a formatter
            return "rewritten" if is_the_same else None
        if is_the_same:
            return "byproduct"
        return "rewritten" if wording_hash(file) in seen else None

    def _is_meant(self, path: str) -> bool:
        return self.scope.allows(path) and _is_named(path, [self.action, *self._asked_for])

    def _new_hidden_folder(self, path: str) -> str | None:
        """Give the new dot-folder, at the root or in the run's folder, that holds this path."""
        above = self.scope.prefix if path.startswith(self.scope.prefix) else ""
        name, slash, _ = path.removeprefix(above).partition("/")
        if not slash or not name.startswith(".") or name in _CONFIGURATION:
            return None
        return None if above + name in self._tracked_paths else above + name

    @cached_property
    def _tracked_paths(self) -> set[str]:
        return with_folders(self.tree.repository.files(self.tree.commit))

    @cached_property
    def _asked_for(self) -> list[str]:
        """The user's words, in which a file or folder may be named."""
        patterns = [line for layer in self.scope.layers for line in layer]
        texts = [self.recipe.prompt, *(line for line in patterns if not line.startswith("!"))]
        if isinstance(self.recipe, TaskRecipe):
            task = self.recipe.task
            texts += [task.title, task.description, *self.recipe.criteria]
        return texts


def is_certain(removed: Removed) -> bool:
    """Whether it cannot have been somebody's work."""
    return removed.why in _CERTAIN


def note_litter(removed: list[Removed], journal: Journal) -> list[str]:
    """Tell the user once of what is surely litter. Return the attempt's notes on the rest."""
    notes = []
    for why, words in _NOTES.items():
        if paths := [it.path for it in removed if it.why == why]:
            note = f"{words}: {listing(paths)}"
            if why not in _CERTAIN:
                notes.append(note)
            else:
                journal.say_once(note)
    return notes


@cache
def _settings_matcher() -> Callable[[str], bool]:
    return glob_matcher(_AGENT_SETTINGS)


def _agent_state_in(path: str) -> str | None:
    """Give the start of a path, up to the name that an agent's state has."""
    names = path.split("/")
    for depth, name in enumerate(names, 1):
        if any(fnmatchcase(name, pattern) for pattern in _AGENT_STATE):
            return "/".join(names[:depth])
    return None


def _is_named(path: str, texts: list[str]) -> bool:
    name = re.escape(path.rpartition("/")[2])
    return any(re.search(rf"(?<![\w.-]){name}(?![\w-]|\.\w)", text) for text in texts)
