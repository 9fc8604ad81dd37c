"""Reads the tests of every language but Python."""

from improve.checks.dialects import in_older_syntax
from improve.checks.parsing import first_error
from improve.checks.suites import go, javascript, rust
from improve.checks.suites.flow import ReadFile
from improve.checks.suites.model import Suite


def read(path: str, source: bytes, language: str, read_file: ReadFile) -> Suite:
    """`read_file` gives any other file of the same commit, for the helpers that a test uses."""
    if first_error(source, language) is not None:
        older = in_older_syntax(source, language)
        source = older if first_error(older, language) is None else source
    if language == "go":
        return go.read(path, source)
    if language == "rust":
        return rust.read(path, source, read_file)
    return javascript.read(path, source, language, read_file)
