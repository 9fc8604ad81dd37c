"""Tells whether `go` would build a file on this machine, given no tags."""

import platform
import re
import sys
from pathlib import PurePosixPath

# From `go tool dist list`, with the names that Go reserves.
_PLATFORMS = re.compile(
    r"aix|android|darwin|dragonfly|freebsd|hurd|illumos|ios|js|linux|nacl|netbsd|openbsd|plan9"
    r"|solaris|wasip1|windows|zos"
    r"|386|amd64(p32)?|arm(64)?(be)?|loong64|mips(64)?(p32)?(le)?|ppc(64(le)?)?|riscv(64)?|s390x?"
    r"|sparc(64)?|wasm"
)
_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_TRUE_TAGS = re.compile(rf"{sys.platform}|{_ARCHITECTURE}|unix|gc|cgo|go1\.[1-3]?\d")
_CONSTRAINT = re.compile(r"//(?:go:build|\s*\+build)\s+(.*)")


def excludes(comment: str) -> bool:
    """Whether a comment above the package clause is a constraint that does not hold."""
    match = _CONSTRAINT.match(comment)
    if not match:
        return False
    expression = match[1]
    if not comment.startswith("//go:build"):  # the older `+build a,b c`
        expression = "||".join(expression.split()).replace(",", "&&")
    bits = re.sub(r"[\w.]+", lambda tag: "1" if _TRUE_TAGS.fullmatch(tag[0]) else "0", expression)
    return _simplified("".join(bits.split())) != "1"


def _simplified(bits: str) -> str:
    """Evaluates an expression of 0, 1, `!`, `&&`, `||` and brackets, as far as it is valid."""
    before = ""
    while bits != before:
        before = bits
        bits = re.sub(r"\(([01])\)", r"\1", bits).replace("!0", "1").replace("!1", "0")
        bits = re.sub(r"([01])&&([01])", lambda pair: min(pair[1], pair[2]), bits)
        bits = re.sub(r"(?<![&!])([01])\|\|([01])(?!&)", lambda pair: max(pair[1], pair[2]), bits)
    return bits


def is_left_out(path: str) -> bool:
    """Whether `go` passes over a file because of its path, as in `_old/a.go` or `a_plan9.go`."""
    file = PurePosixPath(path)
    if any(part.startswith((".", "_")) or part in ("testdata", "vendor") for part in file.parts):
        return True
    _, *suffixes = file.stem.removesuffix("_test").split("_")
    if not suffixes or not _PLATFORMS.fullmatch(suffixes[-1]):
        return False
    platforms = [suffix for suffix in suffixes[-2:] if _PLATFORMS.fullmatch(suffix)]
    return not all(_TRUE_TAGS.fullmatch(name) for name in platforms)
