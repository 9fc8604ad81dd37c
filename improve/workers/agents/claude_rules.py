"""Rewrites Claude Code's deny rules, so that what they say of the checkout holds for its copy.

In a rule, `//a` is absolute, `~/a` is in the home folder, `/a` is in the settings' own folder, and
`a` or `./a` is a gitignore pattern for the folder in which the program started.
"""

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from improve.files import within
from improve.project.paths import as_pattern, glob_matcher

_PATH_RULE = re.compile(r"(Read|Edit|Write)\((.+)\)", re.DOTALL)


@dataclass
class DenyRules:
    """The rules for one call, whose workspace is at `root` and which starts in `folder`."""

    root: Path
    folder: Path
    checkout: Path | None
    rules: list[str] = field(default_factory=list)
    # For the shell alone.
    unreadable: list[str] = field(default_factory=list)
    unwritable: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    _read_patterns: list[str] = field(default_factory=list)  # from the file system's root
    _edit_patterns: list[str] = field(default_factory=list)  # likewise

    def add(self, rule: str, base: Path) -> None:
        """Add a rule from the settings whose own folder is `base`."""
        match = _PATH_RULE.fullmatch(rule)
        if match is None:
            self.rules.append(rule)
        elif not match[2].startswith("!"):  # an exception could undo another file's rule
            for pattern in self._absolute_patterns(match[2], base):
                self._deny(match[1], pattern)

    def add_sandbox_path(self, tool: str, path: str, base: Path) -> None:
        """Add a path of the settings' `sandbox` section, in which `/a` is absolute."""
        absolute = "/" + os.path.normpath(base / os.path.expanduser(path)).lstrip("/")
        paths = [absolute, *self._in_the_workspace(absolute)]
        if tool == "Read":
            self.unreadable += paths
            self._read_patterns += paths
        else:
            self.unwritable += paths
            self._edit_patterns += paths

    def hide(self, pattern: str) -> None:
        """Deny reading what matches a gitignore pattern for the workspace's root."""
        self._deny("Read", _below(self.root, pattern))

    def protect_files_named_in(self, command: str) -> None:
        """With --in-place, keep a worker from editing a script that runs outside the sandbox."""
        if self.checkout != self.root:
            return
        for word in re.findall(r"""[^\s'";&|<>()]+""", command):
            path = self.folder / os.path.expanduser(word)
            if os.path.isfile(path) and within(path, self.root):
                self._deny("Edit", _escaped(path.resolve()))

    def unreadable_among(self, paths: list[Path]) -> list[Path]:
        """Those of these absolute paths that the model must not see."""
        return _matching(self._read_patterns, paths)

    def covers(self, path: Path) -> bool:
        """Whether the model must not see an absolute path, or must not change it."""
        return bool(_matching(self._read_patterns + self._edit_patterns, [path]))

    def _deny(self, tool: str, pattern: str) -> None:
        rule = f"{tool}(/{pattern})"
        if rule not in self.rules:
            self.rules.append(rule)
        if tool == "Read":
            self._read_patterns.append(pattern)
        else:
            self._edit_patterns.append(pattern)

    def _absolute_patterns(self, pattern: str, base: Path) -> list[str]:
        if pattern.startswith("//"):
            absolute = pattern[1:]
        elif pattern.startswith("~/"):
            absolute = _below(Path.home(), pattern[1:])
        elif pattern.startswith("/"):
            absolute = _below(base, pattern)
        else:
            # Its author may start the program at the root, where this run starts further down.
            local = pattern.removeprefix("./")
            patterns = [_below(self.root, local), _below(self.folder, local)]
            if not re.search(r"[*?[]", local.removesuffix("/**")):
                # On Linux, the sandbox makes only plain paths read-only.
                patterns += [_below(self.root, f"/{local}"), _below(self.folder, f"/{local}")]
            return patterns
        return [absolute, *self._in_the_workspace(absolute)]

    def _in_the_workspace(self, pattern: str) -> list[str]:
        """The pattern for the copies of what an absolute one matches in the checkout, if any."""
        if self.checkout is None:
            return []
        parts = os.path.realpath(pattern).strip("/").split("/")  # it may lead through a link
        for name in self.checkout.parts[1:]:
            if not parts or parts == ["**"]:
                return []  # all of the checkout, which its user has asked us to work on
            if parts[0] == "**":
                break
            if not fnmatchcase(name, parts.pop(0)):
                return []
        return [_below(self.root, "/" + "/".join(parts))] if parts else []


def _matching(patterns: list[str], paths: list[Path]) -> list[Path]:
    matches = glob_matcher([pattern.casefold() for pattern in patterns])
    return [path for path in paths if matches(str(path).casefold())]


def _below(folder: Path, pattern: str) -> str:
    """Make a gitignore pattern for a folder absolute."""
    # In a deny rule, the program lets `name/**` match at any depth too.
    is_anchored = "/" in pattern.removesuffix("/**").rstrip("/")
    if not is_anchored and not pattern.startswith("**"):
        pattern = f"**/{pattern}"
    return os.path.normpath(f"{_escaped(folder)}/{pattern.strip('/')}")


def _escaped(path: Path) -> str:
    return as_pattern(str(path).lstrip("/"))
