"""Reads when a usage limit resets, from what a service or an agent program said about it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

# A time is printed without its seconds, and clocks differ. So one that has only just passed means
# "any moment now", and not tomorrow.
JUST_PASSED = timedelta(minutes=15)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_LEAD = r"\b(?:resets?|try again|retry)"

# Claude Code's `"resetsAt": 1799171258`, and OpenAI's `"resets_at"`.
_EPOCH_FIELD = re.compile(r"resets_?at\W{1,6}(\d{10})\b", re.IGNORECASE)
_SECONDS_FIELD = re.compile(r"(?:resets_in_seconds|retry-after)\W{1,6}(\d{1,9})\b", re.IGNORECASE)
# Codex's "try again in 5 days 22 hours", and Gemini's "reset after 21h1m15s".
_AMOUNT = re.compile(
    r"(\d{1,9}(?:\.\d{1,12})?) ?(ms|days?|d|hours?|h|minutes?|m|seconds?|s)(?![a-z])", re.IGNORECASE
)
_DURATION = re.compile(rf"{_LEAD} (?:in|after) ((?:{_AMOUNT.pattern},? ?){{1,5}})", re.IGNORECASE)
# Claude Code's "resets Jan 5, 6pm (Europe/Berlin)", and Codex's "again at Jul 5th, 2026 8:19 PM".
_CLOCK_TIME = re.compile(
    rf"{_LEAD} (?:at |on )?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)}) (?P<day>\d\d?)(?:st|nd|rd|th)?,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?"
    r"(?P<hour>1[0-2]|0?[1-9])(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)\b"
    r"(?: \((?P<zone>[\w/+-]{1,60})\))?",
    re.IGNORECASE,
)


def reset_time(text: str, now: datetime) -> datetime | None:
    """The moment of the reset, or None if the text names none that is still to come.

    A field counts before words. A clock time with no zone is in this machine's.
    """
    try:
        for moment in _moments(text, now):
            if moment > now - JUST_PASSED:
                return moment
    except (ValueError, OverflowError, OSError, ZoneInfoNotFoundError):  # no such time or zone
        pass
    return None


def _moments(text: str, now: datetime) -> Iterator[datetime]:
    """What the text may mean, the likeliest first."""
    if found := _EPOCH_FIELD.search(text):
        yield datetime.fromtimestamp(int(found[1]), timezone.utc)
    if found := _SECONDS_FIELD.search(text):
        yield now + timedelta(seconds=int(found[1]))
    if found := _DURATION.search(text):
        yield now + timedelta(seconds=_seconds_in(found[1]))
    if found := _CLOCK_TIME.search(text):
        zone = _zone(found["zone"])
        clock = _clock(found)
        for day in _days(found, now.astimezone(zone).date()):
            for fold in (0, 1):  # the hour that comes twice when summer time ends
                yield datetime.combine(day, clock, zone).replace(fold=fold).astimezone(timezone.utc)


def _seconds_in(amounts: str) -> float:
    seconds = 0.0
    for amount, unit in _AMOUNT.findall(amounts.lower()):
        seconds += float(amount) * _SECONDS[unit if unit == "ms" else unit[0]]
    return seconds


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    return timezone.utc if name == "UTC" else ZoneInfo(name)  # UTC needs no database of zones


def _clock(found: re.Match[str]) -> time:
    hour = int(found["hour"]) % 12
    if found["half"].lower() == "pm":
        hour += 12
    return time(hour, int(found["minute"] or 0))


def _days(found: re.Match[str], today: date) -> list[date]:
    """The days that fit a date with parts left out, the earliest first."""
    if not found["month"]:
        return [today + timedelta(days=offset) for offset in (-1, 0, 1)]
    month = _MONTHS.index(found["month"].lower()) + 1
    years = [int(found["year"])] if found["year"] else range(today.year - 1, today.year + 2)
    days = []
    for year in years:
        with suppress(ValueError):  # not every year has a 29 February
            days.append(date(year, month, int(found["day"])))
    return days
