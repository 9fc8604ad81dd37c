"""What a command printed, saved so that it can be compared with what another run prints."""

import filecmp
import operator
import os
from dataclasses import dataclass
from itertools import islice, takewhile, zip_longest
from pathlib import Path

from improve import secrets
from improve.text import decode, printable

_MOST_DIFFERENCES = 5
_AROUND = 100  # bytes that are shown on each side of the first one that differs


@dataclass(frozen=True)
class Printed:
    """One run's standard output, and how the run ended."""

    file: Path
    failure: str = ""
    errors: str = ""  # the end of its standard error
    cut_short: bool = False

    @classmethod
    def saved(cls, output: Path, file: Path, root: Path) -> "Printed":
        """Copy an output without its workspace's path, which differs between the two sides."""
        path = os.fsencode(root)
        with output.open("rb") as lines, file.open("wb") as copy:
            copy.writelines(line.replace(path, b"$WORKSPACE") for line in lines)
        return cls(file)

    @property
    def is_empty(self) -> bool:
        return self.file.stat().st_size == 0

    def is_like(self, other: "Printed") -> bool:
        return self.failure == other.failure and filecmp.cmp(self.file, other.file, shallow=False)


def first_differences(old: Printed, new: Printed, old_name: str, new_name: str) -> str:
    """Show the first few lines in which two outputs differ."""
    shown = []
    with old.file.open("rb") as old_lines, new.file.open("rb") as new_lines:
        pairs = enumerate(zip_longest(old_lines, new_lines, fillvalue=b""), 1)
        differing = ((number, lines) for number, lines in pairs if lines[0] != lines[1])
        for number, (before, after) in islice(differing, _MOST_DIFFERENCES):
            shown.append(f"Line {number}")
            shown.append(f"  {old_name}: {_excerpt(before, after)}")
            shown.append(f"  {new_name}: {_excerpt(after, before)}")
    return "\n".join(shown)


def _excerpt(line: bytes, other: bytes) -> str:
    if not line:
        return "(the output has ended)"
    # Masked before it is cut, since the cut may go through a secret.
    text, other_text = (secrets.redact(decode(it)) for it in (line, other))
    alike = len(list(takewhile(bool, map(operator.eq, text, other_text))))
    start = max(0, alike - _AROUND)
    part = printable(text[start : alike + _AROUND].rstrip("\n"))
    return f"…{part}" if start else part
