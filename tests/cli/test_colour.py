import os
import pty
import re
from contextlib import suppress

import pytest

from tests.support.project import scores

COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:[349]\d|10\d)[;m]")


def on_a_terminal(project, *args, **variables):
    ours, theirs = pty.openpty()
    shown = b""
    with project.spawn(*args, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"} | variables):
        os.close(theirs)
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize(
    ("args", "expected"),
    [("show 1", "+20"), ("show nonsense", "error:"), ("resume", "ACHIEVED")],
    ids=["output", "failure", "progress"],
)
def test_no_color_turns_colour_off_unless_it_is_empty(project, args, expected):
    project.run(scores(20))
    plain = on_a_terminal(project, *args.split(), NO_COLOR="1")
    assert expected in plain
    assert not COLOUR.search(plain)
    assert COLOUR.search(on_a_terminal(project, *args.split(), NO_COLOR=""))
