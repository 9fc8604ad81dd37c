"""Finds out whether a reading failed because its tool is too old."""

import re

from improve.process import Site, read_tail
from improve.recipe.measure import OldestVersion
from improve.text import one_line

_TIMEOUT = 60


def too_old(oldest: OldestVersion, site: Site) -> str | None:
    """Say which version is needed, if the tool prints a lower one."""
    ended = site.run(oldest.command, _TIMEOUT)
    printed = re.search(r"\d{1,9}(?:\.\d{1,9})+", read_tail(site.stdout))
    if ended.code or not printed or _parts(printed[0]) >= _parts(oldest.version):
        return None
    return (
        f"the tool is too old: `{one_line(oldest.command, 80)}` gives {printed[0]}, "
        f"and {oldest.version} or later is needed"
    )


def _parts(version: str) -> list[int]:
    """Give a version's numbers, so that 1.2 and 1.2.0 are equal."""
    parts = [int(part) for part in version.split(".")]
    while parts and parts[-1] == 0:
        parts.pop()
    return parts
