import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.noise import Machine, simulate
from improve.measure.comparison import MOST_PAIRS, USUAL_MOST_PAIRS, Comparison, Reach
from improve.measure.noise import Noise, calibrate, student_quantile

NOISE = Noise(variance=1, freedom=9, relative=False)
STEADY = [1.01, 0.99, 1, 1.02, 0.98, 1.01, 0.99, 1]
costs = st.floats(-1e6, 1e6)


@pytest.mark.parametrize(
    ("probability", "freedom", "expected"),
    [(0.975, 1, 12.706), (0.975, 2, 4.303), (0.975, 9, 2.262), (0.999, 10, 4.144)],
)
def test_quantiles_match_the_tables(probability, freedom, expected):
    assert student_quantile(probability, freedom) == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize(
    ("machine", "least_kept", "most_measurements"),
    [(Machine(), 0.95, 10.5), (Machine(wave=0.1), 0.95, 10.5), (Machine(spikes=0.05), 0.88, 12)],
)
def test_luck_is_refused_and_gains_are_kept(machine, least_kept, most_measurements):
    assert simulate(machine, 0, runs=60)[0] <= 0.02
    kept, measurements = simulate(machine, 0.05, runs=60)
    assert (kept >= least_kept, measurements <= most_measurements) == (True, True)


def test_a_resolution_buys_the_pairs_to_find_a_small_gain():
    assert simulate(Machine(), 0.02, runs=10)[0] < 0.5
    assert simulate(Machine(resolution="2%"), 0.02, runs=10)[0] > 0.8


def test_a_cold_first_run_is_not_taken_for_noise():
    noise, counted = calibrate([3, *STEADY])
    assert (noise.warms_up, noise.spread < 0.02, counted) == (True, True, STEADY)


@pytest.mark.parametrize(("spike", "more_is_worse"), [(1.3, True), (0.7, False)])
def test_a_spike_at_the_baseline_is_not_taken_for_noise(spike, more_is_worse):
    noise, counted = calibrate([*STEADY, spike, spike], more_is_worse)
    assert (noise.warms_up, noise.spread < 0.02, counted) == (False, True, STEADY)


def test_a_rare_step_of_a_coarse_number_is_noise():
    noise, _ = calibrate([500] * 9 + [505])
    assert noise.variance > 0


def test_a_spike_does_not_hide_a_gain():
    comparison = Comparison(NOISE, [10, 10.5, 9.5, 10], [5, 25, 4.5, 5.5])
    assert (comparison.steady, comparison.is_gain) == ([0, 2, 3], True)


def test_spikes_at_best_do_not_make_a_gain():
    assert not Comparison(NOISE, [30, 30, 10], [10, 10, 9.9]).is_gain


def test_a_change_that_is_often_much_slower_is_no_gain():
    comparison = Comparison(NOISE, [10] * 5, [5, 500, 5, 500, 5])
    assert not comparison.is_gain


def test_where_most_pairs_stand_out_all_count():
    comparison = Comparison(NOISE, [100, 110, 120, 130], [10, 20, 30, 40])
    assert (len(comparison.steady), comparison.is_gain) == (4, True)


@pytest.mark.parametrize(
    ("resolution", "pairs"),
    [
        (0, USUAL_MOST_PAIRS),
        (50, USUAL_MOST_PAIRS),
        (1.1, 4 * USUAL_MOST_PAIRS),
        (1e-9, MOST_PAIRS),
    ],
)
def test_half_the_gain_takes_four_times_the_pairs_up_to_a_limit(resolution, pairs):
    assert Reach.of(NOISE, resolution).most_pairs == pairs


@given(st.lists(st.tuples(costs, costs), min_size=1, max_size=30), st.floats(0, 100))
def test_no_comparison_shows_both_a_gain_and_a_loss(pairs, resolution):
    before, after = zip(*pairs, strict=True)
    comparison = Comparison(NOISE, before, after, resolution)
    assert not (comparison.is_gain and (comparison.is_loss or comparison.reversed().is_gain))
    assert comparison.steady


@pytest.mark.parametrize("resolution", [0, 1e-9])
def test_every_comparison_ends(resolution):
    rng = random.Random(1)
    values = [[rng.gauss(mean, 1) for _ in range(MOST_PAIRS)] for mean in (0.3, 0)]
    assert Comparison(NOISE, *values, resolution).is_settled
