import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import ads
from ads.policies import POLICIES, Design
from ads.policies.choose import _peaks_first, best, spaced
from ads.priors.statistics import Statistics
from ads.sampling.schedule import picks_due, picks_due_in_rounds
from ads.sensing import Cells, make_sensor
from ads.tasks.greedy import greedy_order
from tests.conftest import gaussian_prior


def designed(policy, measure, shape, count, statistics=None, seed=0):
    sensor = make_sensor(measure, shape)
    free = np.ones(sensor.cells.count, bool)
    design = Design(sensor, statistics, free, count, np.random.default_rng(seed))
    return sorted(best(POLICIES[policy].priorities(design)[None], free[None], count)[0])


@given(st.integers(2, 60), st.integers(1, 700), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_schedules_spend_the_budget_exactly(steps, budget, share, a, b):
    settings, start = (
        ads.Settings(steps=steps, window=(min(a, b), max(a, b)), rounds=3),
        int(share * budget),
    )
    for due in (picks_due(settings, start, budget), picks_due_in_rounds(settings, start, budget)):
        assert due[0] == start and due[-1] == budget and (np.diff(due) >= 0).all()


@given(st.integers(1, 150), st.floats(0, 4), st.integers(0, 99), st.booleans())
def test_picks_are_distinct_and_free(count, reach, seed, flat):
    rng, cells = np.random.default_rng(seed), Cells((12, 20), (1, 1))
    free = rng.permuted(np.tile(np.arange(240) < 150, (2, 1)), axis=1)
    picks = spaced(rng.normal(size=(2, 240)) * (not flat), free, count, cells, reach)
    assert np.take_along_axis(free, picks, 1).all()
    assert [len(set(row)) for row in picks] == [count, count]


def test_damping_sends_the_second_pick_to_the_second_peak():
    scores, free = np.array([[0, 9, 10, 9, 0, 0, 0, 0, 6, 0.0]]), np.ones((1, 10), bool)
    assert spaced(scores, free, 2, Cells((1, 10), (1, 1)), 1.5).tolist() == [[2, 8]]


def test_fixed_designs():
    assert designed("equispaced", "columns", (4, 16), 4) == [2, 6, 10, 14]
    assert designed("equispaced", "pixels", (4, 8), 8) == [9, 11, 13, 15, 25, 27, 29, 31]
    assert designed("low-to-high", "kspace-lines", (8, 128), 4) == [62, 63, 64, 65]
    mask = designed("fastmri", "kspace-lines", (8, 128), 32)
    assert len(set(mask)) == 32 and set(range(59, 69)) <= set(mask)
    with pytest.raises(ads.InputError, match="centre"):
        designed("fastmri", "kspace-lines", (8, 128), 9)


def test_data_variance_draws_in_proportion():
    variance = np.float32([1, 0, 3]).reshape(1, 3, 1)
    statistics = Statistics(variance, variance, variance, np.eye(1))
    picks = [designed("data-variance", "pixels", (1, 3), 1, statistics, s)[0] for s in range(600)]
    np.testing.assert_allclose(np.bincount(picks) / 600, [0.25, 0, 0.75], atol=0.05)


def test_greedy_mask_takes_one_of_each_correlated_group(rng):
    sources = rng.normal(size=(300, 3)) * [0.1, 0.3, 0.2]
    examples = np.tile(sources.repeat(2, 1)[:, None], (1, 2, 1))[..., None]
    order = greedy_order(gaussian_prior((2, 6, 1))[0], examples, "pixels", 3)
    assert (order % 6 // 2).tolist() == [1, 2, 0]


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_peaks_are_scipys(height, width, seed):
    planes = np.random.default_rng(seed).random((2, height, width), "f")
    peaks = planes == ndimage.maximum_filter(planes, (1, 3, 3), mode="constant")
    np.testing.assert_array_equal(_peaks_first(planes).reshape(planes.shape) == planes, peaks)


@given(st.integers(1, 40), st.integers(0, 99))
def test_the_best_are_those_of_a_stable_sort(count, seed):
    scores = np.random.default_rng(seed).integers(8, size=(2, 50))
    picks = best(scores, np.ones(scores.shape, bool), count)
    np.testing.assert_array_equal(picks, np.argsort(-scores, kind="stable")[:, :count])


def test_a_large_greedy_mask_goes_where_signals_vary(echo, rng):
    examples = np.zeros((40, 112, 112), "f")
    examples[:, :, :56] = ndimage.gaussian_filter(rng.normal(size=(40, 112, 56)), (0, 2, 2))
    order = greedy_order(echo, examples, "pixels", 300)
    assert len(set(order)) == 300 and (order % 112 < 56).all()
    np.testing.assert_array_equal(greedy_order(echo, examples, "pixels", 130), order[:130])
