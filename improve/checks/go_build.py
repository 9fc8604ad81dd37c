"""Whether `go` would build a file on this machine, given no tags."""

import platform
import re
import sys
from pathlib import PurePosixPath

# From `go tool dist list`, with the names that Go reserves.
_PLATFORMS = re.compile(
    r"aix|android|darwin|dragonfly|freebsd|hurd|illumos|ios|js|linux|nacl|netbsd|openbsd|plan9|solaris|wasip1|windows"
    r"|zos|386|amd64(p32)?|arm(64)?(be)?|loong64|mips(64)?(p32)?(le)?|ppc(64(le)?)?|riscv(64)?|s390x?|sparc(64)?|wasm"
)
_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_SET = re.compile(rf"{sys.platform}|{_ARCHITECTURE}|unix|gc|cgo|go1\.[1-3]?\d")
_CONSTRAINT = re.compile(r"//(?:go:build|\s*\+build)\s+(.*)")


def excludes(comment: str) -> bool:
    """Whether a comment above the package clause is a constraint that does not hold."""
    if not (match := _CONSTRAINT.match(comment)):
        return False
    expression = match[1]
    if not comment.startswith("//go:build"):
        expression = "||".join(expression.split()).replace(",", "&&")
    bits = re.sub(r"[\w.]+", lambda tag: "1" if _SET.fullmatch(tag[0]) else "0", expression)
    bits, before = "".join(bits.split()), ""
    while bits != before:
        before = bits
        bits = re.sub(r"\(([01])\)", r"\1", bits).replace("!0", "1").replace("!1", "0")
        bits = re.sub(r"([01])&&([01])", lambda pair: min(pair[1], pair[2]), bits)
        bits = re.sub(r"(?<![&!])([01])\|\|([01])(?!&)", lambda pair: max(pair[1], pair[2]), bits)
    return bits != "1"


def is_left_out(path: str) -> bool:
    """By its name alone."""
    file = PurePosixPath(path)
    if any(part.startswith((".", "_")) or part in ("testdata", "vendor") for part in file.parts):
        return True
    endings = file.stem.removesuffix("_test").split("_")[1:][-2:]
    if not endings or not _PLATFORMS.fullmatch(endings[-1]):
        return False
    return any(_PLATFORMS.fullmatch(ending) and not _SET.fullmatch(ending) for ending in endings)
