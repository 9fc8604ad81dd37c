import os
import pty
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress

import pytest

from improve.cli import cli
from tests.support.project import scores

COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:[349]\d|10\d)[;m]")


def drain(descriptor):
    shown = b""
    with suppress(OSError):  # Linux reports the end of a terminal's output as an error
        while chunk := os.read(descriptor, 4096):
            shown += chunk
    os.close(descriptor)
    return shown.decode()


def on_a_terminal(line):
    ours, theirs = pty.openpty()
    with ThreadPoolExecutor() as pool, open(theirs, "w", encoding="utf-8") as terminal:
        shown = pool.submit(drain, ours)
        with redirect_stdout(terminal), redirect_stderr(terminal):
            cli.main(line.split(), standalone_mode=False)
    return shown.result()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("show 1", "+20"),
        ("show nonsense", "error:"),
        ("verify", "VERIFIED"),
        ("resume", "ACHIEVED"),
    ],
)
def test_no_color_turns_colour_off_unless_it_is_empty(project, monkeypatch, line, expected):
    project.run(scores(20))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "")
    assert COLOUR.search(on_a_terminal(line))
    monkeypatch.setenv("NO_COLOR", "1")
    plain = on_a_terminal(line)
    assert expected in plain
    assert not COLOUR.search(plain)
