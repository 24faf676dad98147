import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import ads
from ads.ops.backend import jit, to_device, to_numpy
from ads.ops.filters import BANDED_SIDE, blurred, local_maxima
from ads.policies import Design, fixed
from ads.policies.choose import Picker
from ads.policies.names import POLICIES
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.schedule import picks_due, picks_due_in_rounds
from ads.sensing import Cells
from ads.sensing.measures import make_sensor
from ads.tasks.greedy import greedy_order
from tests.conftest import gaussian_prior


def designed(policy, measure, shape, count, statistics=None, seed=0):
    sensor = make_sensor(measure, shape)
    free = np.ones(sensor.cells.count, bool)
    design = Design(sensor, Prior(statistics=statistics), free, count, np.random.default_rng(seed))
    return sorted(fixed.designed(POLICIES[policy].priorities, design))


@given(st.integers(2, 60), st.integers(1, 700), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_schedules_spend_the_budget_exactly(steps, budget, share, a, b):
    settings, start = (
        ads.Settings(steps=steps, window=(min(a, b), max(a, b)), rounds=3),
        int(share * budget),
    )
    for due in (picks_due(settings, start, budget), picks_due_in_rounds(settings, start, budget)):
        assert due[0] == start and due[-1] == budget and (np.diff(due) >= 0).all()


@pytest.mark.parametrize(("most", "damping"), [(1, 2), (7, 0), (7, 1), (150, 3)])
def test_picks_are_distinct_free_and_as_many_as_are_due(most, damping):
    picker = jit(Picker(Cells((12, 20), (1, 1)), most, 0, damping).picks)

    @given(st.integers(0, most), st.integers(0, 99), st.booleans())
    def check(count, seed, flat):
        rng = np.random.default_rng(seed)
        free = rng.permuted(np.tile(np.arange(240) < 150, (2, 1)), axis=1)
        scores = rng.normal(size=(2, 240)).astype("f") * (not flat)
        picks = to_numpy(picker(scores, free, np.int32(count)))
        assert (
            np.take_along_axis(free, picks[:, :count], 1).all() and (picks[:, count:] == -1).all()
        )
        assert (np.diff(picks[:, :count]) > 0).all()
        if not damping and not flat:
            best = np.argsort(-np.where(free, scores, -np.inf))[:, :count]
            np.testing.assert_array_equal(picks[:, :count], np.sort(best))

    check()


def test_damping_sends_the_second_pick_to_the_second_peak():
    scores, free = np.float32([[0, 9, 10, 9, 0, 0, 0, 0, 6, 0]]), np.ones((1, 10), bool)
    picker = jit(Picker(Cells((1, 10), (1, 1)), 2, 0, 1.5).picks)
    assert to_numpy(picker(scores, free, np.int32(2))).tolist() == [[2, 8]]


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


@pytest.mark.parametrize("shape", [(1, 9), (7, 5), (BANDED_SIDE + 3, 20)])
def test_the_filters_are_scipys(rng, shape):
    planes = rng.random((2, *shape), "f")
    peaks = planes == ndimage.maximum_filter(planes, (1, 3, 3), mode="constant")
    np.testing.assert_array_equal(to_numpy(local_maxima(to_device(planes))), peaks)
    expected = ndimage.gaussian_filter(planes, (0, 1.5, 2), mode="constant") * 2 * np.pi * 1.5 * 2
    np.testing.assert_allclose(to_numpy(blurred(to_device(planes), (1.5, 2))), expected, rtol=2e-3)


def test_a_large_greedy_mask_goes_where_signals_vary(echo, rng):
    examples = np.zeros((40, 112, 112), "f")
    examples[:, :, :56] = ndimage.gaussian_filter(rng.normal(size=(40, 112, 56)), (0, 2, 2))
    order = greedy_order(echo, examples, "pixels", 300)
    assert len(set(order)) == 300 and (order % 112 < 56).all()
    np.testing.assert_array_equal(greedy_order(echo, examples, "pixels", 130), order[:130])
