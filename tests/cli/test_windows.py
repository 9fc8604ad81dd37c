"""Windows, as far as it can be played here: its name, and no POSIX modules."""

import subprocess
import sys

import pytest

AS_ON_WINDOWS = "import sys; sys.platform = 'win32'; sys.modules.update(fcntl=None, pwd=None); "


def on_windows(code, *arguments):
    command = [sys.executable, "-c", AS_ON_WINDOWS + code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("argument", ["--help", "hook"])
def test_the_command_names_wsl(argument):
    done = on_windows("from improve.__main__ import main; main()", argument)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "inside WSL" in line


@pytest.mark.parametrize("code", ["import improve; improve.run", "from improve import Run"])
def test_the_library_names_wsl(code):
    last = on_windows(code).stderr.splitlines()[-1]
    assert last.startswith("ImportError: ") and "inside WSL" in last
