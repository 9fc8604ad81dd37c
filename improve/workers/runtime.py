"""The oldest Python that a project says it supports."""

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
                declared = re.search(pattern, (place / name).read_text("utf-8", "replace"), re.MULTILINE)
                if declared and (lowest := re.search(r"(?:>=?|~=?|==|\^)\s*(\d)\.(\d+)", declared[1])):
                    return int(lowest[1]), int(lowest[2])
    return None
