"""Sets this Python's clock ahead by $IMPROVE_CLOCK_AHEAD seconds, to find tests that will expire.

The class `datetime` stays the same object, so that `isinstance`, pickles and C extensions see no
difference. The times of files do not move.
"""

from __future__ import annotations

import datetime
import gc
import os
import time
from typing import Any, Callable

_AHEAD = int(os.environ["IMPROVE_CLOCK_AHEAD"])
_real_time = time.time
_real_time_ns = time.time_ns
_real_strftime = time.strftime


class _Function:
    """Like a built-in function, it does not become a method when a class holds it."""

    def __init__(self, name: str, call: Callable[..., Any]) -> None:
        self.__name__ = name
        self._call = call

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)


def _time() -> float:
    return _real_time() + _AHEAD


def _by_default_now(convert: Callable[[float], Any]) -> Callable[..., Any]:
    return lambda seconds=None: convert(_time() if seconds is None else seconds)


def _strftime(layout: str, moment: Any = None) -> str:
    return _real_strftime(layout, time.localtime() if moment is None else moment)


def _now(cls: Any, tz: Any = None) -> Any:
    return cls.fromtimestamp(_time(), tz)


def _utcnow(cls: Any) -> Any:
    return cls.fromtimestamp(_time(), datetime.timezone.utc).replace(tzinfo=None)


def _today(cls: Any) -> Any:
    return cls.fromtimestamp(_time())


def _replace(kind: type, name: str, method: Callable[..., Any]) -> None:
    attributes = gc.get_referents(vars(kind))[0]  # the dict behind the read-only view
    attributes[name] = classmethod(method)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "time": _time,
    "time_ns": lambda: _real_time_ns() + _AHEAD * 10**9,
    "localtime": _by_default_now(time.localtime),
    "gmtime": _by_default_now(time.gmtime),
    "ctime": _by_default_now(time.ctime),
    "strftime": _strftime,
}
for _name, _call in _FUNCTIONS.items():
    setattr(time, _name, _Function(_name, _call))
_replace(datetime.datetime, "now", _now)
_replace(datetime.datetime, "utcnow", _utcnow)
_replace(datetime.date, "today", _today)
