"""A linter's or a type checker's findings, as far as its printed output shows them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_LONGEST_LINE = 1000
_PLACE = re.compile(
    r"(?:\./|[×✖!⚠] |  (?=\S[^:]*:\d+:\d+(?::| -) ))?"
    # Only a column or a severity tells a path with spaces, or without a suffix, from other text.
    r"(?P<path>[^\s:()]+\.\w+|[^\s:][^:]*?"
    r"(?=:\d+:\d+(?::| -) |:\d+: (?:error:|\S+ ==>) |\(\d+,\d+\): ))"
    r"(?::cell \d+)?[:(](?P<line>\d+)(?:[:,]\d+)*\)?(?::| -)?(?P<message>.*)"
)
_RULE = re.compile(
    r"^(?:error |\[)?(?P<code>[A-Z]{1,5}\d{3,5})\b"  # Ruff, flake8, pylint, tsc
    r"|^(?P<biome>(?:lint|assist)/\w+/\w+)"
    r"|^(?:error|warning)\[(?P<ty>[\w-]+)\]"
    r"|^(?!error:|warning:|note:)(?P<name>[a-z]+(?:-[a-z\d]+)+): "  # Ruff's preview
    r"|  \[(?P<mypy>[a-z-]+)\]$"
)
_RULE_AT_THE_END = re.compile(r" \(([\w@/-]+)\)$")  # Pyright, standard, golangci-lint
_ONLY_INFORMS = re.compile(r"note: |information: |info\[|I\d{4}: ")
_PYRIGHT_DETAIL = re.compile(r"  [ \xa0]{2}")
_ESLINT = re.compile(
    r"\s+(?P<line>\d+):\d+\s+(?:error|warning)\s+(?P<message>.*?)(?:\s\s(?P<rule>[\w@/-]+))?$"
)

# These tools take several lines for each finding.
_CARGO = re.compile(
    r"^(?:warning|error)(?:\[\w+\])?: (?P<message>.+)\n(?: {7,}[^ |-].*\n)*"
    r" *--> (?P<path>[^:\n]+):(?P<line>\d+)",
    re.MULTILINE,
)
_RUFF = re.compile(
    r"^(?P<rule>[A-Z]+\d+|[a-z]+(?:-[a-z\d]+)+):? (?:\[\*\] )?(?P<message>.+)\n"
    r" *--> (?P<path>[^:\n]+)(?::cell \d+)?:(?P<line>\d+)",
    re.MULTILINE,
)
_OXLINT = re.compile(
    r"^  \S (?P<rule>[\w@/-]+\([\w/-]+\)): (?P<message>.+)\n"
    r" +\S\S\[(?P<path>[^:\n]+):(?P<line>\d+)",
    re.MULTILINE,
)
_PROSPECTOR = re.compile(
    r"\((?P<path>[^\s()]+)\):\n    L(?P<line>\d+)?\S* .* - (?P<rule>\S+)\n    (?P<message>.+)"
)
_BIOME = re.compile(
    r"^(?P<path>[^\s:][^:\n]*?)(?::(?P<line>\d+):\d+)? (?P<rule>[a-z][\w/]*)(?: +[A-Z]+)* +━+$"
    r"(?!\n\n  [iℹ] )(?:\n\n  [×✖!⚠] (?P<message>.+))?",
    re.MULTILINE,
)
# With `pretty`, mypy wraps a message, and then quotes the source.
_WRAPPED = re.compile(
    r"^\S.*?:\d+: error:(?:.*\n(?=\S)(?!\S+:\d+:)){1,20}(?:.*  )?\[[a-z-]+\]$", re.M
)


@dataclass(frozen=True)
class PrintedFinding:
    """One message in a tool's output."""

    path: str
    rule: str  # the path again, where the tool names no rule
    text: str  # with its place
    line: int  # 0 if it is about the whole file
    message: str


def printed_findings(output: str) -> Iterator[PrintedFinding]:
    if "-->" in output:
        for found in _CARGO.finditer(output):
            without_names = re.sub(r"`[^`]*`", "`_`", found["message"])
            yield _of_several_lines(found, without_names[:80])
    for sign, pattern in (("-->", _RUFF), ("): ", _OXLINT), ("):\n", _PROSPECTOR), ("━", _BIOME)):
        if sign in output:
            for found in pattern.finditer(output):
                yield _of_several_lines(found, found["rule"])
    yield from _one_to_a_line(_unwrapped(output).split("\n"))


def _of_several_lines(found: re.Match[str], rule: str) -> PrintedFinding:
    line = int((found["line"] or "0")[:9])
    place = f"{found['path']}:{line}" if line else found["path"]
    message = (found["message"] or rule)[:_LONGEST_LINE]
    return PrintedFinding(found["path"], rule, f"{place}: {message}", line, message)


def _unwrapped(output: str) -> str:
    if "^" not in output:  # under the quoted source
        return output
    return _WRAPPED.sub(lambda found: found[0].replace("\n", " "), output)


def _one_to_a_line(lines: list[str]) -> Iterator[PrintedFinding]:
    heading = ""  # ESLint names a file once, above its findings
    for index, whole_line in enumerate(lines):
        line = re.sub(r"(?<=\S) {3,}", "  ", whole_line)[:_LONGEST_LINE]
        if line.endswith("━"):
            continue
        if stylish := _ESLINT.match(line):
            rule = stylish["rule"] or heading
            text = f"{heading}:{line.strip()}"
            yield PrintedFinding(heading, rule, text, int(stylish["line"]), stylish["message"])
        elif place := _PLACE.match(line):
            message = place["message"].strip().replace("[*] ", "", 1)
            if not _ONLY_INFORMS.match(message):
                rule = _rule(message) or _rule_at_the_end(lines, index) or place["path"]
                yield PrintedFinding(place["path"], rule, line.strip(), int(place["line"]), message)
        elif line and not line[0].isspace():
            heading = line


def _rule(message: str) -> str | None:
    found = _RULE.search(message)
    return found[found.lastgroup] if found and found.lastgroup else None


def _rule_at_the_end(lines: list[str], index: int) -> str | None:
    """Find a rule in brackets. Pyright puts it after the details, which are on further lines."""
    if not lines[index].startswith("  ") and ".go:" not in lines[index]:
        return None
    while index + 1 < len(lines) and _PYRIGHT_DETAIL.match(lines[index + 1]):
        index += 1
    found = _RULE_AT_THE_END.search(lines[index][-_LONGEST_LINE:])
    return found[1] if found else None
