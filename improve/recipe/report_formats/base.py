"""What every report format shares: its result, its error, and the reading of JSON and XML."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers import expat

MAX_JSON = 100_000_000  # JSON is parsed whole
_CHUNK = 65_536
_MOST_TEXT = 4_096  # enough for a path; a test's captured output is not needed


class BadReport(Exception):
    """The file does not hold a finished measurement.

    The message completes 'the report PATH ...'.
    """

    path: Path | None = None  # the file at fault, where it is one of several


@dataclass(frozen=True)
class ReportedFinding:
    """One message of a linter or a type checker."""

    path: str  # in a reading, from the command's folder
    line: int  # 0 if it is about the whole file
    rule: str  # empty if the tool names none
    message: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def rule_and_message(self) -> str:
        return self.message if self.rule in self.message else f"{self.rule} {self.message}"


@dataclass(frozen=True)
class Parsed:
    """What the report files of one format say."""

    metrics: dict[str, float]
    passed: dict[str, int] = field(default_factory=dict)
    failed: dict[str, int] = field(default_factory=dict)
    uncovered: dict[str, list[int]] | None = None
    findings: list[ReportedFinding] = field(default_factory=list)
    statements: dict[str, int] = field(default_factory=dict)  # by file
    covered: dict[str, list[int]] | None = field(default=None, compare=False)


def read_json(path: Path) -> Any:
    if path.stat().st_size > MAX_JSON:
        raise BadReport("is over 100 MB, the limit for JSON")
    return json.loads(path.read_bytes())


def read_lines(path: Path) -> Iterator[str]:
    """Yield a file's lines, stripped. It may be too large to decode at once."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            yield line.strip()


@dataclass(eq=False, slots=True)
class XmlElement:
    """An element that knows its parent but not its children, so that memory stays small."""

    tag: str
    attributes: dict[str, str]
    parent: "XmlElement | None"
    text: str = ""

    def inside(self, tag: str) -> "XmlElement | None":
        """Find the nearest element around this one that has the tag."""
        ancestor = self.parent
        while ancestor and ancestor.tag != tag:
            ancestor = ancestor.parent
        return ancestor

    def is_child_of(self, tag: str) -> bool:
        return self.parent is not None and self.parent.tag == tag


def read_xml(path: Path, *roots: str) -> Iterator[XmlElement]:
    """Yield each element as it ends, so children come first. `roots` limits the outermost tag."""
    unfinished: list[XmlElement] = []
    finished: list[XmlElement] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if roots and not unfinished and tag not in roots:
            raise ValueError(tag)
        unfinished.append(XmlElement(tag, attributes, unfinished[-1] if unfinished else None))

    def add_text(text: str) -> None:
        if len(unfinished[-1].text) < _MOST_TEXT:
            unfinished[-1].text += text

    def refuse(*_: object) -> None:
        raise BadReport("declares XML entities, which no report needs")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: finished.append(unfinished.pop())
    parser.CharacterDataHandler = add_text
    parser.EntityDeclHandler = refuse
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            parser.Parse(chunk)
            yield from finished
            finished.clear()
    parser.Parse(b"", True)
    yield from finished
