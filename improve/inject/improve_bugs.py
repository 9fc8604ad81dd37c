"""The switch that planted code asks whether its bug is on. improve's bugs/log.py reads the log."""

from __future__ import annotations

import copy
import datetime
import itertools
import numbers
import os
from os import write  # a test may replace it
from pathlib import Path
from typing import Any

LOG = Path(__file__).with_name("bugs.log")
_ACTIVE = Path(__file__).with_name("active-bug")  # for a process that has another environment
_DEEPEST = 3
_MOST_ITEMS = 50  # of a container, that are looked at to see whether it can be made wrong
_SIMPLE = (numbers.Number, datetime.date, datetime.timedelta)
_SEQUENCES = (list, tuple, set, frozenset)

_log = os.open(LOG, os.O_WRONLY | os.O_APPEND)
_noted: set[tuple[str, int]] = set()
active = int(_ACTIVE.read_text())


def note(event: str, number: int, rest: str = "") -> None:
    line = " ".join(f"{event} {number} {rest}".split())
    write(_log, f"{line}\n".encode(errors="replace"))


def turn_on(number: int) -> None:
    """With 0, each bug's line is noted again when it next runs."""
    global active
    if number != active:
        _ACTIVE.write_text(str(number))
    active = number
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


def _fields(value: Any) -> dict[str, Any]:
    """Give the attributes of an object that is compared by them, as a dataclass is."""
    kind = type(value)  # asking the value itself could set off a lazy object
    is_compared = any("__eq__" in vars(base) for base in kind.__mro__[:-1])
    is_built_in = issubclass(kind, (*_SEQUENCES, dict, str, type))
    if not is_compared or is_built_in or not kind.__dictoffset__:
        return {}
    fields: dict[str, Any] = object.__getattribute__(value, "__dict__")
    return fields


def _compared_values(value: Any) -> list[Any]:
    """Give the attributes that its `__eq__` names, or else all of them."""
    fields = _fields(value)
    code = getattr(type(value).__eq__, "__code__", None)
    named = [fields[name] for name in (code.co_names if code else ()) if name in fields]
    return named or list(fields.values())


def _is_a_sequence(kind: type) -> bool:
    return kind in _SEQUENCES or (issubclass(kind, tuple) and hasattr(kind, "_make"))


def _can_change(value: Any, depth: int) -> bool:
    kind = type(value)
    if kind in (str, bytes) or issubclass(kind, _SIMPLE):
        return True
    if not depth:
        return False
    if _is_a_sequence(kind):
        items = value
    elif kind is dict:
        items = value.values()
    else:
        items = _compared_values(value)
    return any(_can_change(item, depth - 1) for item in list(itertools.islice(items, _MOST_ITEMS)))


def _other(value: Any, depth: int) -> Any:
    """Give a different value of the same type, and so of the same length for a container."""
    kind = type(value)
    if not _can_change(value, depth):
        return value
    if kind is bool:
        return not value
    if kind in (str, bytes):
        return value + ("x" if kind is str else b"x")  # code that tidies text would drop a "?"
    if issubclass(kind, _SIMPLE):
        return value + (1 if issubclass(kind, numbers.Number) else datetime.timedelta(days=1))
    if kind is dict:
        return {key: _other(item, depth - 1) for key, item in value.items()}
    if _is_a_sequence(kind):
        return getattr(kind, "_make", kind)(_other(item, depth - 1) for item in value)
    changed = copy.copy(value)
    _fields(changed).update({name: _other(it, depth - 1) for name, it in _fields(value).items()})
    return changed
