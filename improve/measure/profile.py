"""Picks the hot spots out of what a profiler has printed. Pure."""

import re

LONGEST_PROFILE = 8_000  # characters
_MOST_LINES = 50  # from the top, where profilers put what takes the most
_LONGEST_LINE = 300
_REST = "[... the rest is left out ...]"
# cProfile prints its table, which starts so, after all that the program itself has printed.
_CPROFILE = re.compile(r"(?m)^ *\d+ function calls .*in [\d.]+ seconds$")


def hot_spots_in(output: str) -> str:
    if table := _CPROFILE.search(output):
        output = output[table.start() :]
    lines = [line[:_LONGEST_LINE] for line in output.split("\n") if line.strip()]
    shown = lines[:_MOST_LINES]
    while len("\n".join([*shown, _REST])) > LONGEST_PROFILE:
        shown.pop()
    if len(shown) < len(lines):
        shown.append(_REST)
    return "\n".join(shown)
