"""What a real instrument brings to ask and tell: its own order, failures, noise and travel."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ads
from ads.ops.route import short_route
from tests.conftest import ROOT, gaussian_prior, python
from tests.test_acquisition import assert_same, drive
from tests.test_pictures import PICTURE, TENTH, decibels


@pytest.fixture(scope="module")
def gaussian():
    prior, draw = gaussian_prior((8, 8, 1))
    return prior, draw(1)[0, ..., 0]


@pytest.mark.parametrize(("measure", "budget"), [("pixels", 20), ("columns", 6)])
def test_values_may_come_in_any_order_of_indices(gaussian, rng, measure, budget):
    prior, image = gaussian
    by_candidate = image.T if measure == "columns" else image.ravel()
    ordered, shuffled = (ads.Acquisition(prior, measure, budget, steps=3) for _ in "ab")
    while not shuffled.done:
        indices = rng.permutation(shuffled.ask().indices)
        shuffled.tell(by_candidate[indices], indices)
    assert_same(drive(ordered, image), shuffled.result())


def test_columns_out_of_order_need_a_row_each(gaussian):
    prior, image = gaussian
    scan = ads.Acquisition(prior, "columns", 6, steps=3)
    with pytest.raises(ads.InputError, match="a row of values for each"):
        scan.tell(image[scan.ask().mask], scan.ask().indices[::-1])


@pytest.mark.parametrize("initial", [0, 5])
def test_a_nan_is_a_failed_reading(gaussian, tmp_path, initial):
    prior, image = gaussian
    broken = np.where(np.indices(image.shape).sum(0) % 3, image, np.nan)
    scan = ads.Acquisition(prior, budget=40, steps=6, initial=initial)
    while not scan.done:
        values = broken[scan.ask().mask]
        scan.tell(np.ma.array(np.nan_to_num(values), mask=np.isnan(values)) if initial else values)
        scan.save(tmp_path / "scan")
        scan = ads.Acquisition.load(tmp_path / "scan", prior)
    result, failed = scan.result(), np.isnan(broken)
    assert len(set(result.order)) == 40 > result.mask.sum() and not result.mask[failed].any()
    assert np.abs(result.mean[..., 0] - image).mean() < 0.15 and result.std[failed].min() > 0


def test_values_may_drift_out_of_range(mnist, digits):
    scan, image = ads.Acquisition(mnist, budget=40, value_range=(0, 255)), digits[0].astype("f")
    while not scan.done:
        scan.tell(image[scan.ask().mask] + 8 * len(scan.order))
    assert np.isfinite(scan.result().std).all() and scan.result().mean.max() > 400


def test_each_value_is_trusted_as_its_deviation_says(gaussian, rng, tmp_path):
    prior, image = gaussian
    deviations = np.where(rng.random(image.shape) < 0.3, 2.0, 0.01)
    noisy = np.clip(image + deviations * rng.normal(size=image.shape), -1, 1)
    scan = ads.Acquisition(prior, budget=64, steps=12, iterations=6)
    while not scan.done:
        mask = scan.ask().mask
        scan.tell(noisy[mask], deviations=deviations[mask])
        scan.save(tmp_path / "scan")
        scan = ads.Acquisition.load(tmp_path / "scan", prior)
    error, poor = np.abs(scan.result().mean[..., 0] - image), deviations > 1
    assert error[~poor].mean() < 0.02 and error[poor].mean() < 0.3 * abs(noisy - image)[poor].mean()


def test_counts_are_denoised_and_unmeasured_ones_are_not_read(rng):
    light = PICTURE / 16
    counts = rng.poisson(light)
    told, untold = (
        drive(ads.Acquisition("general", shape=light.shape, noise=noise, **TENTH), counts)
        for noise in ("poisson", 0)
    )
    assert decibels(16 * told.mean) > decibels(16 * untold.mean) + 0.3
    assert told.std[told.mask].min() > 0
    run = ads.run("general", light, noise="poisson", **TENTH)
    assert decibels(16 * run.mean) == pytest.approx(decibels(16 * told.mean), abs=0.6)


def test_six_rounds_travel_less_than_a_raster_and_lose_little():
    scan, points = ads.Acquisition("general", shape=PICTURE.shape, rounds=6, **TENTH), []
    while not scan.done:
        points.append((request := scan.ask()).points)
        scan.tell(PICTURE[tuple(request.points.T)], request.route)
    travel = np.linalg.norm(np.diff(np.concatenate(points), axis=0), axis=1).sum()
    assert len(points) == 6 and travel < 0.8 * PICTURE.size
    assert decibels(scan.result().mean) > decibels(ads.run("general", PICTURE, **TENTH).mean) - 0.5


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_a_route_visits_each_point_once(height, width, seed):
    mask = np.random.default_rng(seed).random((height, width)) < 0.3
    mask[0, 0] = True
    assert sorted(short_route(np.argwhere(mask))) == list(range(mask.sum()))


def test_a_route_through_random_points_is_near_the_shortest(rng):
    points = rng.integers(1024, size=(4000, 2))
    length = np.linalg.norm(np.diff(points[short_route(points)], axis=0), axis=1).sum()
    # The shortest tour is 0.7124 sqrt(n A) (Percus and Martin, 1996).
    assert length < 1.25 * 0.7124 * np.sqrt(len(points)) * 1024


def test_the_bluesky_example_scans_its_sample(tmp_path):
    words = python(ROOT / "examples" / "beamline.py", cwd=tmp_path).split()
    assert int(words[0]) == 614 and float(words[5]) < 0.3
