"""What improve knows of each programming language. A new one is a module here, and a row below."""

from pathlib import PurePosixPath

from improve.source import go, javascript, python, rust
from improve.source.forms import SourceLanguage

SOURCE_LANGUAGES: dict[str, SourceLanguage] = {
    "python": python.PYTHON,
    "javascript": javascript.JAVASCRIPT,
    "typescript": javascript.TYPESCRIPT,
    "tsx": javascript.TSX,
    "go": go.GO,
    "rust": rust.RUST,
}
SUFFIXES = {
    suffix: name for name, language in SOURCE_LANGUAGES.items() for suffix in language.suffixes
}


def language_of(path: str) -> str | None:
    return SUFFIXES.get(PurePosixPath(path).suffix)
