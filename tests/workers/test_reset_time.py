import random
import time
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from improve.workers.reset_time import JUST_PASSED, reset_time

NOW = datetime(2026, 12, 25, 12, 0, 30, tzinfo=timezone.utc)
ZONES = ["UTC", "Europe/Berlin", "America/Los_Angeles", "Asia/Kolkata", "Pacific/Kiritimati"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You've hit your weekly limit · resets Dec 29, 3:04pm (UTC)", "2026-12-29 15:04:00"),
        ("resets Jan 2, 12am (Europe/Berlin)", "2027-01-01 23:00:00"),
        ("resets Dec 21 at 12pm (UTC)", "2027-12-21 12:00:00"),
        ("resets 9am (UTC)", "2026-12-26 09:00:00"),
        ("resets 12pm (UTC)", "2026-12-25 12:00:00"),  # only its seconds were left out
        ("or try again in 5 days 22 hours 1 minute.", "2026-12-31 10:01:30"),
        ("Your quota will reset after 21h1m15s.", "2026-12-26 09:01:45"),
        ("Please try again in 2000ms", "2026-12-25 12:00:32"),
        ('try again in 1h {"resets_at":1798761600}', "2027-01-01 00:00:00"),
        ("{'resets_in_seconds': 90}", "2026-12-25 12:02:00"),
    ],
)
def test_what_the_services_say(text, expected):
    assert reset_time(text, NOW) == datetime.fromisoformat(f"{expected}+00:00")


@pytest.mark.parametrize(
    "text",
    [
        "Try again later.",
        "resets in 3 months",
        "resets 3pm (Mars/Olympus)",
        "resets 3pm (Europe)",
        "resets 3pm (/etc/passwd)",
        "resets 3:75pm (UTC)",
        "resets Feb 30, 3pm (UTC)",
        "try again at Jul 5th, 2026 8:19 PM.",
        "try again in 999999999 days",
    ],
)
def test_a_time_that_is_unreadable_or_long_past_is_none(text):
    assert reset_time(text, NOW) is None


def test_a_time_without_a_zone_is_local(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        found = reset_time("or try again at Jan 3rd, 2027 8:19 PM.", NOW)
    time.tzset()
    assert found == datetime(2027, 1, 3, 11, 19, tzinfo=timezone.utc)


def test_a_printed_time_is_read_back():
    chance = random.Random(1)
    for _ in range(2000):
        now = NOW + timedelta(seconds=chance.randrange(2 * 366 * 86400))
        has_a_date = chance.random() < 0.5
        ahead = timedelta(seconds=chance.randrange(40 * 86400 if has_a_date else 22 * 3600))
        moment = (now + ahead).replace(second=0)
        zone = chance.choice(ZONES)
        local = moment.astimezone(ZoneInfo(zone))
        day = f"{local:%b} {local.day}, " if has_a_date else ""
        minute = f":{local:%M}" if local.minute else ""
        text = f"resets {day}{local.hour % 12 or 12}{minute}{local:%p} ({zone})"
        # Of an hour that comes twice, the first may be meant as well.
        assert reset_time(text, now) in (moment, local.replace(fold=0).astimezone(timezone.utc)), (
            text,
            now,
        )


def test_a_printed_duration_is_read_back():
    chance = random.Random(2)
    for _ in range(500):
        units = [it for it in ("days", "hours", "minutes", "seconds") if chance.random() < 0.6]
        amounts = {unit: chance.randrange(60) for unit in units or ["seconds"]}
        long = " ".join(f"{amount} {unit}" for unit, amount in amounts.items())
        short = "".join(f"{amount}{unit[0]}" for unit, amount in amounts.items())
        for text in (f"Try again in {long}.", f"It will reset after {short}."):
            assert reset_time(text, NOW) == NOW + timedelta(**amounts), text


def test_no_text_raises_or_gives_a_time_long_past():
    chance = random.Random(3)
    leads = ["resets ", "try again at ", "retry in ", "resets_at: ", "resets Feb 29, "]
    pieces = ["1", "12", "0000 ", "9999 ", "9999999999", ":", "pm", " (UTC)", " (a/)", "d", "\0"]
    read = 0
    for _ in range(5000):
        text = chance.choice(leads) + "".join(chance.choices(pieces, k=chance.randrange(6)))
        if moment := reset_time(text, NOW):
            assert moment > NOW - JUST_PASSED, text
            read += 1
    assert read > 50
