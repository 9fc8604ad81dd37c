"""Deletes the bytecode of changed sources, wherever Python keeps it.

Python trusts a .pyc whose source has the same size and second, as after two quick edits.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

_APPLES_FOLDER = "~/Library/Caches/com.apple.python"  # of /usr/bin/python3 on macOS


def drop_bytecode(root: Path, changed: Iterable[str], scratch: Path | None) -> None:
    """`scratch` is that of the commands which have run in `root`, if any have."""
    modules: dict[Path, set[str]] = {}
    for path in changed:
        if path.endswith(".py"):
            source = root / path
            modules.setdefault(source.parent, set()).add(_module_name(source))
    prefixes = _prefixes(scratch) if modules else []
    for folder, names in modules.items():
        _delete(folder / "__pycache__", names)
        for prefix in prefixes:
            for spelling in {folder, folder.resolve()}:
                _delete(prefix / spelling.relative_to(spelling.anchor), names)


def _prefixes(scratch: Path | None) -> list[Path]:
    """List each `sys.pycache_prefix` that our sitecustomize has seen.

    A command that sets its own PYTHONPATH goes without that, so Apple's is always listed.
    """
    prefixes = [Path(os.path.expanduser(_APPLES_FOLDER))]
    if scratch:
        with contextlib.suppress(OSError):
            noted = (scratch / "tools" / "bytecode-folders").read_bytes()
            prefixes += [Path(os.fsdecode(line)) for line in noted.splitlines()]
    return prefixes


def _delete(cache: Path, modules: set[str]) -> None:
    with contextlib.suppress(OSError):
        for compiled in list(cache.glob("*.pyc")):
            if _module_name(compiled) in modules:
                compiled.unlink()


def _module_name(file: Path) -> str:
    return file.name.partition(".")[0]
