"""What a trace makes of odd text. tests/checks/test_measurement.py has the ordinary cases."""

import json

import pytest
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


@pytest.mark.parametrize(
    "text",
    [
        "cd sub; ((./bench.sh 2>&1) || true)",
        "((cd other; make) && sub/bench.sh)",
        'cd sub; x="$((./bench.sh) | tail -1)"',
        "((\nsub/bench.sh\n) || true)",
        'echo "`date`" "started"\ncd sub\n./bench.sh\necho "ended ` date`"',
        'echo "`a`" "started"\ncd sub\n./bench.sh\necho "ended `a`"',
        "cd sub\necho ${x//'/}\n./bench.sh\necho 'a",
        "bash -xeuo pipefail sub/bench.sh",
        "flock lock sh -c sub/bench.sh",
        "sh <<END\ncd sub\n./bench.sh\nEND",
    ],
)
def test_a_script_is_found_where_the_grammar_loses_its_way(text):
    trace = Trace(Everywhere(""))
    trace.follow(text, "", {})
    assert "sub/bench.sh" in trace.scripts


def test_the_lines_of_a_string_or_a_here_document_are_not_commands():
    trace = Trace(Everywhere(""))
    trace.follow("echo 'Usage:\n./app.py\n'", "", {})
    trace.follow("cat <<END\n./app.py\nEND\nif (", "", {})
    assert trace.scripts == set()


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
