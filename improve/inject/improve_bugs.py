"""The switch that planted code asks whether its bug is on. improve's bugs/log.py reads the log."""

from __future__ import annotations

import builtins
import itertools
import os
import sys
from os import write  # a test may replace it
from typing import Any

_DEEPEST = 3
_MOST_ITEMS = 50  # of a container, that are looked at to see whether it can be made wrong

_log = os.open(os.environ["IMPROVE_BUG_LOG"], os.O_WRONLY | os.O_APPEND)
_noted: set[tuple[str, int]] = set()
active = int(os.environ.get("IMPROVE_BUG") or 0)


def note(event: str, number: int, rest: str = "") -> None:
    line = " ".join(f"{event} {number} {rest}".split())
    write(_log, f"{line}\n".encode(errors="replace"))


def turn_on(number: int) -> None:
    """With 0, each bug's line is noted again when it next runs."""
    global active
    active = number
    os.environ["IMPROVE_BUG"] = str(number)  # for the processes that a test starts
    _noted.clear()


def on(number: int) -> bool:
    if not active:
        _note_once("reached", number)
    return number == active


def wrong(number: int, value: Any) -> Any:
    if number == active:
        return _other(value, _DEEPEST)
    if not active and ("reached", number) not in _noted:
        _note_once("reached" if _can_change(value, _DEEPEST) else "inert", number)
    return value


def _note_once(event: str, number: int) -> None:
    if (event, number) not in _noted:
        _noted.add((event, number))
        note(event, number)


def _can_change(value: Any, depth: int) -> bool:
    kind = type(value)
    if kind in (bool, int, float, str, bytes):
        return True
    if not depth or kind not in (list, tuple, set, frozenset, dict):
        return False
    items = itertools.islice(value.values() if kind is dict else value, _MOST_ITEMS)
    return any(_can_change(item, depth - 1) for item in items)


def _other(value: Any, depth: int) -> Any:
    """Give a different value of the same type, and so of the same length for a container."""
    kind = type(value)
    if kind is bool:
        return not value
    if kind in (int, float):
        return value + 1
    if kind in (str, bytes):
        return value + ("?" if kind is str else b"?")
    if not _can_change(value, depth):
        return value
    if kind is dict:
        return {key: _other(item, depth - 1) for key, item in value.items()}
    return kind(_other(item, depth - 1) for item in value)


vars(builtins)["_improve_bugs"] = sys.modules[__name__]
