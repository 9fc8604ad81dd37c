"""Report files that a measuring tool writes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


class BadReport(Exception):
    """The file does not hold a finished measurement. The message completes 'the report PATH ...'."""


@dataclass(frozen=True)
class Parsed:
    metrics: dict[str, float]
    passed: dict[str, int] = field(default_factory=dict)
    failed: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Format:
    metrics: tuple[str, ...]
    parse: Callable[[Path], Parsed]


FORMATS: dict[str, Format] = {}


def read_report(format_name: str, path: Path) -> Parsed:
    return FORMATS[format_name].parse(path)
