"""What a trace makes of odd text. tests/checks/test_measurement.py has the ordinary cases."""

import json

from hypothesis import example, given
from hypothesis import strategies as st

from improve.project.trace import Trace


class Everywhere(dict):
    """A commit whose every script, Makefile and package script is the same text."""

    def __init__(self, text):
        super().__init__(dict.fromkeys(("x", "Makefile", "justfile"), text))
        self["package.json"] = json.dumps({"scripts": {"x": text}})
        self.paths = list(self)

    def read(self, path):
        return self.get(path, "").encode(errors="replace")


PIECES = [
    *"'\"`\\$(){}[]<>|&;#*=:/-\n\t\0 ",
    *("$(", "${", "<<", "$@", "$0", "x", "./x", "..", "-c ", "-m ", "-C ", "-- ", "x:", "a=$a$a;"),
    *(
        f"{word} "
        for word in (
            "sh",
            "cd",
            ".",
            "for",
            "env",
            "uv run",
            "python",
            "node",
            "make",
            "just",
            "npm run",
            "bun",
            "eval",
        )
    ),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
@example("(" * 5000)
@example('"$(' * 5000)
@example("env " * 5000)
@example("python " + "-m profile " * 2000)
@example("a=a;" + "a=$a$a;" * 100)
@example("./x; ./x; . x; npm run x; make")
def test_no_text_crashes_the_parser(text):
    Trace(Everywhere(text)).follow(text, "", {})
