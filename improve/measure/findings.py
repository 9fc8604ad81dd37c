"""A linter's or a type checker's findings, as far as its printed output shows them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_PLACE = re.compile(r"(?:\./|  (?=\S+:\d+:\d+(?::| -) ))?(?P<path>[^\s:()]+\.\w+)[:(]\d+")
_RULE = re.compile(
    r"[:)] (?:error )?(?P<rule>[A-Z]{1,5}\d{3,4})\b"  # Ruff, flake8, pylint, tsc
    r"|^\S+ (?P<biome>(?:lint|assist)/\w+/\w+)"
    r"|  \[(?P<mypy>[a-z-]+)\]$"
    r"|^(?:  |\S+\.go:).* \((?P<last>[\w@/-]+)\)$"  # Pyright, standard, golangci-lint
)
_ESLINT = re.compile(r"\s+\d+:\d+\s+(?:error|warning)\s.*\s\s(?P<rule>[\w@/-]+)$")
_CARGO = re.compile(
    r"(?:warning|error)(?:\[\w+\])?: (?P<message>.+)\n\s+--> (?P<place>(?P<path>[^\s:]+):\d+)"
)
# These take several lines for each finding.
_OXLINT = re.compile(
    r"^  \S (?P<rule>[\w@/-]+\([\w/-]+\)): (?P<message>.+)\n"
    r" +\S\S\[(?P<place>(?P<path>[^\s:]+):\d+)",
    re.MULTILINE,
)
_PROSPECTOR = re.compile(
    r"\((?P<path>[^\s()]+)\):\n    L(?P<line>\d+)\S* .* - (?P<rule>\S+)\n    (?P<message>.+)"
)


@dataclass(frozen=True)
class PrintedFinding:
    """One message in a tool's output."""

    path: str
    rule: str  # the path again, where the tool names no rule
    text: str


def printed_findings(output: str) -> Iterator[PrintedFinding]:
    for found in _CARGO.finditer(output):
        without_names = re.sub(r"`[^`]*`", "`_`", found["message"])
        text = f"{found['place']}: {found['message']}"
        yield PrintedFinding(found["path"], without_names[:80], text)

    for found in _OXLINT.finditer(output):
        yield PrintedFinding(found["path"], found["rule"], f"{found['place']}: {found['message']}")
    for found in _PROSPECTOR.finditer(output):
        text = f"{found['path']}:{found['line']}: {found['message']}"
        yield PrintedFinding(found["path"], found["rule"], text)

    heading = ""  # ESLint names a file once, above its findings
    for whole_line in output.split("\n"):
        line = whole_line[:1000]
        if place := _PLACE.match(line):
            if ": note: " not in line:
                yield PrintedFinding(place["path"], _rule(line) or place["path"], line.strip(" ━"))
        elif stylish := _ESLINT.match(line):
            yield PrintedFinding(heading, stylish["rule"], f"{heading}:{line.strip()}")
        elif line and not line[0].isspace():
            heading = line


def _rule(line: str) -> str | None:
    found = _RULE.search(line)
    if not found:
        return None
    return found["rule"] or found["biome"] or found["mypy"] or found["last"]
