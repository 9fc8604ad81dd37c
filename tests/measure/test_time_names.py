import pytest

from improve.measure.names import is_time

TIMES = """seconds ms s time runtime build_seconds wallTime latency_p99 p95_ms mean_duration
time_to_first_byte seconds_per_item ops_per_sec ELAPSED_MS time_taken latency_cold ms_per_item"""
OTHERS = """security_findings sections timeouts runtime_errors times_called
secrets errors items second_pass_misses p99 total"""


@pytest.mark.parametrize("name", TIMES.split())
def test_a_name_that_states_a_time(name):
    assert is_time(name)


@pytest.mark.parametrize("name", OTHERS.split())
def test_a_name_that_only_resembles_one(name):
    assert not is_time(name)
