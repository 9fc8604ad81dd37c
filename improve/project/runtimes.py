"""The oldest runtimes that a project says it supports."""

import re
from pathlib import Path

from improve.text import decode

_PYTHON = {
    "pyproject.toml": r"""^\s*(?:requires-python|python)\s*=\s*["']([^"']+)""",
    "setup.cfg": r"^\s*python_requires\s*=\s*(.+)",
    "setup.py": r"""python_requires\s*=\s*["']([^"']+)""",
}
_LOWER_BOUND = re.compile(r"(?:>=?|~=?|==|\^)\s*(\d)\.(\d+)")
_OTHERS = {
    "package.json": ("Node", r'"engines"\s*:\s*\{[^}]*"node"\s*:\s*"[^"\d]*(\d[\d.]*)'),
    "Cargo.toml": ("Rust", r'^rust-version\s*=\s*"([\d.]+)'),
    "go.mod": ("Go", r"^go ([\d.]+)"),
}


def oldest_runtimes(folder: Path, root: Path) -> list[str]:
    """Name each runtime with its oldest version, as in "Node 18"."""
    found = []
    if python := oldest_python(folder, root):
        major, minor = python
        found.append(f"Python {major}.{minor}")
    for name, (runtime, pattern) in _OTHERS.items():
        if version := _declared(folder / name, pattern):
            found.append(f"{runtime} {version.rstrip('.')}")
    return found


def oldest_python(folder: Path, root: Path) -> tuple[int, int] | None:
    """Find the lower bound that is declared in `folder`, or in the nearest folder above it."""
    above = [parent for parent in folder.parents if parent.is_relative_to(root)]
    for place in [folder, *above]:
        for name, pattern in _PYTHON.items():
            if bound := _LOWER_BOUND.search(_declared(place / name, pattern)):
                return int(bound[1]), int(bound[2])
    return None


def _declared(file: Path, pattern: str) -> str:
    if not file.is_file():
        return ""
    found = re.search(pattern, decode(file.read_bytes()), re.MULTILINE)
    return found[1] if found else ""
