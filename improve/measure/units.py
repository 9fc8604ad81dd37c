"""The unit that a metric's name states."""

import re

_TIME_UNITS = {"ns", "us", "ms", "s", "sec", "secs", "second", "seconds", "msec", "usec", "nsec"}
_TIME_UNITS |= {"millis", "milliseconds", "microseconds", "nanoseconds"}
_TIMES = _TIME_UNITS | {"time", "runtime", "walltime", "cputime", "duration", "elapsed", "latency"}
_STATISTIC = re.compile(r"p?\d+|mean|median|avg|average|min|max|total")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+")


def is_time(metric: str) -> bool:
    """Whether a name says, in whole words, that its metric is a time or a rate per time.

    `build_seconds`, `latencyP99`, `time_to_first_byte` and `ops_per_sec` do. `security_findings`,
    `timeouts` and `runtime_errors` do not.
    """
    words = [word.lower() for word in _WORD.findall(metric)]
    words = [word for word in words if not _STATISTIC.fullmatch(word)]
    # What is counted is the last word of the name, or the last before "per" or "to".
    following = [*words[1:], "per"]
    pairs = zip(words, following, strict=False)
    return any(word in _TIMES and after in ("per", "to") for word, after in pairs)
