"""A pytest plugin for trying out docstring examples that may never have been run.

It appends JSON lines to the file that IMPROVE_DOCTEST_LOG names, as it goes, because an example may end the process.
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
REACHING_OUT = (
    "socket.connect",
    "socket.sendto",
    "socket.getaddrinfo",
    "socket.gethostbyname",
    "webbrowser.open",
)
STARTING = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
CHANGING = {  # how many of the event's first arguments are paths
    **dict.fromkeys(
        ("os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.truncate", "shutil.rmtree"), 1
    ),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}
WITH_FOLDER_DESCRIPTOR = (
    "os.remove",
    "os.rmdir",
)  # as `rmtree` calls them, once its own event has been allowed


def _log(**entry: Any) -> None:
    with open(os.environ["IMPROVE_DOCTEST_LOG"], "a", encoding="utf-8") as file:
        file.write(json.dumps(entry) + "\n")


def _changed_paths(event: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    if event == "open":
        return args[:1] if args[2] & (os.O_WRONLY | os.O_RDWR) else ()
    if event in WITH_FOLDER_DESCRIPTOR and args[1] not in (-1, None):
        return ()
    return args[: CHANGING.get(event, 0)]


class Watcher:
    def __init__(self) -> None:
        self.module = os.path.realpath(os.environ["IMPROVE_DOCTEST_MODULE"])
        self.temporary = os.path.realpath(tempfile.gettempdir())
        self.is_module: dict[str, bool] = {}
        self.lines: set[int] = set()
        self.watching = self.spoiled = False
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if self.watching and (
            event in REACHING_OUT + STARTING or any(map(self._lasts, _changed_paths(event, args)))
        ):
            self.spoiled = True
            raise PermissionError(f"{event} is not allowed in an example")

    def _lasts(self, path: Any) -> bool:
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
        name, folder, tracer = pyfuncitem.callspec.params["name"], os.getcwd(), sys.gettrace()
        _log(started=name)
        self.lines, self.spoiled = set(), False
        faulthandler.dump_traceback_later(
            float(os.environ["IMPROVE_DOCTEST_SECONDS"]), exit=True, file=2
        )
        self.watching = True
        sys.settrace(self._trace)
        outcome: Any = yield
        sys.settrace(tracer)
        self.watching = False
        faulthandler.cancel_dump_traceback_later()
        passed = outcome.excinfo is None and not self.spoiled and os.getcwd() == folder
        os.chdir(folder)
        _log(ended=name, passed=passed, lines=sorted(self.lines))


def pytest_configure(config: Any) -> None:
    if hasattr(config, "cache"):  # the project's cache should not remember a rehearsal
        config.cache.set = lambda key, value: None
    if "IMPROVE_DOCTEST_MODULE" in os.environ:
        config.pluginmanager.register(Watcher())
        return
    has_doctest = config.pluginmanager.has_plugin("doctest")
    _log(
        flags=config.getini("doctest_optionflags") if has_doctest else ["ELLIPSIS"],
        files=config.getini("python_files"),
        folders=config.getini("testpaths"),
    )
    pytest.exit("The settings are read.", returncode=0)
