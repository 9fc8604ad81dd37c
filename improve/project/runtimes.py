"""The oldest runtimes that a project says it supports."""

import re
from pathlib import Path

_DECLARATIONS = {
    "pyproject.toml": r"""^\s*(?:requires-python|python)\s*=\s*["']([^"']+)""",
    "setup.cfg": r"^\s*python_requires\s*=\s*(.+)",
    "setup.py": r"""python_requires\s*=\s*["']([^"']+)""",
}


def oldest_python(folder: Path, root: Path) -> tuple[int, int] | None:
    for place in (folder, *(parent for parent in folder.parents if parent.is_relative_to(root))):
        for name, pattern in _DECLARATIONS.items():
            if (place / name).is_file():
                declared = re.search(
                    pattern, (place / name).read_text("utf-8", "replace"), re.MULTILINE
                )
                if declared and (
                    lowest := re.search(r"(?:>=?|~=?|==|\^)\s*(\d)\.(\d+)", declared[1])
                ):
                    return int(lowest[1]), int(lowest[2])
    return None


_OTHERS = {
    "package.json": ("Node", r'"engines"\s*:\s*\{[^}]*"node"\s*:\s*"[^"\d]*(\d[\d.]*)'),
    "Cargo.toml": ("Rust", r'(?m)^rust-version\s*=\s*"([\d.]+)'),
    "go.mod": ("Go", r"(?m)^go ([\d.]+)"),
}


def oldest_runtimes(folder: Path, root: Path) -> list[str]:
    found = ["Python {}.{}".format(*python)] if (python := oldest_python(folder, root)) else []
    for name, (runtime, pattern) in _OTHERS.items():
        if (folder / name).is_file() and (
            declared := re.search(pattern, (folder / name).read_text("utf-8", "replace"))
        ):
            found.append(f"{runtime} {declared[1].rstrip('.')}")
    return found
