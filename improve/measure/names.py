"""Finds whole words in the name of a metric, or in a pattern that reads one."""

import re
from itertools import pairwise

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ENDINGS = ("", "s", "es", "ed", "ing", "ings", "ure", "ures")
_TIMES = {"time", "walltime", "cputime", "duration", "elapsed", "latency"}
_TIMES |= {"seconds", "secs", "millis", "milliseconds", "microseconds", "nanoseconds"}
# These have other meanings too, and are times only as the unit of a name.
_TIME_UNITS = {"ns", "us", "ms", "s", "sec", "second", "msec", "usec", "nsec", "runtime"}
_STATISTICS = {"p", "mean", "median", "avg", "average", "min", "max", "total"}  # p as in p99


def words_in(text: str) -> list[str]:
    """Split `numFailedTests`, `failed_tests` or a pattern into words, in lower case."""
    without_escapes = re.sub(r"\\.", " ", text)  # the b of `\bfailed` is no letter
    return [word.lower() for word in _WORD.findall(without_escapes)]


def mentions(text: str, *words: str) -> bool:
    """Say whether text holds one of these words in any form: `failures`, but not `failover`."""
    forms = {word + ending for word in words for ending in _ENDINGS}
    return not forms.isdisjoint(words_in(text))


def is_time(metric: str) -> bool:
    """Say whether a name states that its metric is a time, or a rate per time.

    `time_taken`, `latencyP99`, `build_ms` and `ops_per_sec` do. `security_findings`,
    `timeouts` and `runtime_errors` do not.
    """
    words = [word for word in words_in(metric) if word not in _STATISTICS]
    # A name's unit is its last word, or the last before "per" or "to".
    units = [word for word, following in pairwise(words) if following in ("per", "to")]
    return not _TIMES.isdisjoint(words) or not _TIME_UNITS.isdisjoint(units + words[-1:])
