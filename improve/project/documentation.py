"""Tells which files are only read by people, by their paths."""

import re
from pathlib import PurePosixPath

from improve.project.tests import is_test_code

_PROSE = (".md", ".markdown", ".rst", ".adoc")
_ALSO_IN_DOCS = (".txt", ".mdx", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf")
_FOLDERS = {"doc", "docs", "documentation"}
_NAMES = {"authors", "changelog", "changes", "contributors", "copying", "history", "licence"}
_NAMES |= {"license", "news", "notice", "readme"}
_DATA_FOLDERS = {"fixtures", "templates", "testdata"}
_DOCS_OR_EXAMPLES = re.compile(r"(?:docs?|documentation|examples?)(?![a-z])")


def serves_docs_or_examples(path: str) -> bool:
    """Such as `docs/conf.py` or `doc-requirements.txt`, but not `docker/`."""
    return bool(_DOCS_OR_EXAMPLES.match(path))


def is_documentation(path: str) -> bool:
    file = PurePosixPath(path.lower())
    folders = set(file.parent.parts)
    if is_test_code(path) or folders & _DATA_FOLDERS:
        return False
    if file.suffix in _PROSE:
        return True
    if file.stem in _NAMES and file.suffix in ("", ".txt"):
        return True
    return bool(folders & _FOLDERS) and file.suffix in _ALSO_IN_DOCS
