"""Recognises what tools generate in a project: caches, bytecode and environments."""

import fnmatch
import re
from pathlib import Path

_CACHES = (
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".coverage",
    ".coverage.*",
    "htmlcov",
    ".nyc_output",
    ".eslintcache",
    "*.tsbuildinfo",
    ".vite",
    ".vite-temp",
    ".DS_Store",
    ".improve",
)
_CACHE = re.compile("|".join(map(fnmatch.translate, _CACHES)))


def is_cache_name(name: str) -> bool:
    return _CACHE.match(name) is not None


def is_cache(path: Path) -> bool:
    """Tell a cache by its name, or by the tag that cargo, uv and others put in theirs."""
    if is_cache_name(path.name) or path.parts[-2:] == ("node_modules", ".cache"):
        return True
    return (path / "CACHEDIR.TAG").is_file() and not is_virtualenv(path)


def is_generated(path: str) -> bool:
    """Whether a tool made this new file, even in a project that does not ignore it."""
    if path.endswith(".pyc"):
        return True
    return any(part == "node_modules" or is_cache_name(part) for part in path.split("/"))


def is_virtualenv(path: Path) -> bool:
    return (path / "pyvenv.cfg").is_file() or (path / "conda-meta").is_dir()


def may_be_needed(source: Path) -> bool:
    """Whether an ignored path could be something that the project needs in order to run."""
    if source.suffix == ".pyc" or is_cache(source) or is_virtualenv(source):
        return False
    return not (source / ".git").is_file()  # a linked worktree is another checkout


def outermost(root: Path, path: str) -> str:
    """Return the cache or environment that holds `path`, or else `path`.

    Git lists a folder that ignores itself piece by piece.
    """
    for parent in reversed(Path(path).parents[:-1]):
        if is_cache(root / parent) or is_virtualenv(root / parent):
            return parent.as_posix()
    return path
