"""A pytest plugin for trying out docstring examples that may never have been run.

It appends JSON lines to the file that IMPROVE_DOCTEST_LOG names, as it goes, because an example
may end the process.
"""

from __future__ import annotations

import faulthandler
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import pytest

# Python's audit events. Refusing them keeps accidents out of a test suite; it is no sandbox.
NETWORK_EVENTS = (
    "socket.connect",
    "socket.sendto",
    "socket.getaddrinfo",
    "socket.gethostbyname",
    "webbrowser.open",
)
PROCESS_EVENTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
FILE_EVENTS = {  # how many of the event's first arguments are paths
    "os.remove": 1,
    "os.rmdir": 1,
    "os.mkdir": 1,
    "os.chmod": 1,
    "os.truncate": 1,
    "shutil.rmtree": 1,
    "os.rename": 2,
    "os.link": 2,
    "os.symlink": 2,
}
# `rmtree` calls these with a folder's descriptor, once its own event has been allowed.
WITH_FOLDER_DESCRIPTOR = ("os.remove", "os.rmdir")


def _log(**entry: Any) -> None:
    with open(os.environ["IMPROVE_DOCTEST_LOG"], "a", encoding="utf-8") as file:
        file.write(json.dumps(entry) + "\n")


def _changed_paths(event: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    if event == "open":
        return args[:1] if args[2] & (os.O_WRONLY | os.O_RDWR) else ()
    if event in WITH_FOLDER_DESCRIPTOR and args[1] not in (-1, None):
        return ()
    return args[: FILE_EVENTS.get(event, 0)]


class ExampleMonitor:
    """Logs the lines that each example runs, and fails one that has side effects."""

    def __init__(self) -> None:
        self.module = os.path.realpath(os.environ["IMPROVE_DOCTEST_MODULE"])
        self.temporary = os.path.realpath(tempfile.gettempdir())
        self.is_module: dict[str, bool] = {}
        self.lines: set[int] = set()
        self.watching = False
        self.had_side_effect = False
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self.watching:
            return
        changes_files = any(map(self._is_permanent, _changed_paths(event, args)))
        if changes_files or event in NETWORK_EVENTS + PROCESS_EVENTS:
            self.had_side_effect = True
            raise PermissionError(f"{event} is not allowed in an example")

    def _is_permanent(self, path: Any) -> bool:
        if isinstance(path, int):
            return False
        real = os.path.realpath(os.fsdecode(path))
        return real != os.devnull and not (real + os.sep).startswith(self.temporary + os.sep)

    def _trace(self, frame: Any, event: str, _: Any) -> Any:
        name = frame.f_code.co_filename
        if name not in self.is_module:
            self.is_module[name] = os.path.realpath(name) == self.module
        if self.is_module[name] and event == "line":
            self.lines.add(frame.f_lineno)
        return self._trace if self.is_module[name] else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> Iterator[None]:
        name = pyfuncitem.callspec.params["name"]
        folder = os.getcwd()
        tracer = sys.gettrace()
        _log(started=name)
        self.lines = set()
        self.had_side_effect = False
        seconds = float(os.environ["IMPROVE_DOCTEST_SECONDS"])
        faulthandler.dump_traceback_later(seconds, exit=True, file=2)
        self.watching = True
        sys.settrace(self._trace)
        outcome: Any = yield
        sys.settrace(tracer)
        self.watching = False
        faulthandler.cancel_dump_traceback_later()
        passed = outcome.excinfo is None and not self.had_side_effect and os.getcwd() == folder
        os.chdir(folder)
        _log(ended=name, passed=passed, lines=sorted(self.lines))


def pytest_configure(config: Any) -> None:
    if hasattr(config, "cache"):  # the project's cache should not remember a trial run
        config.cache.set = lambda key, value: None
    if "IMPROVE_DOCTEST_MODULE" in os.environ:
        config.pluginmanager.register(ExampleMonitor())
        return
    has_doctest = config.pluginmanager.has_plugin("doctest")
    _log(
        flags=config.getini("doctest_optionflags") if has_doctest else ["ELLIPSIS"],
        files=config.getini("python_files"),
        folders=config.getini("testpaths"),
    )
    pytest.exit("The settings are read.", returncode=0)
