import numpy as np
import pytest
from keras import ops

import ads
from ads.policies.names import POLICIES
from tests.conftest import gaussian_prior

FEW = {"steps": 8}


def drive(scan, plane):
    while not scan.done:
        scan.tell(plane[scan.ask().mask])
    return scan.result()


def assert_same(a, b):
    for name in ("order", "mask", "mean", "std", "samples"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name), err_msg=name)


def test_the_default_beats_the_paper_and_a_random_mask(mnist, digits):
    active, random = (
        ads.run(mnist, digits[:8], budget=100, policy=p) for p in ("entropy", "random")
    )
    error, random_error = (np.abs(r.mean - r.target).mean() / 127.5 for r in (active, random))
    assert error < 0.011 and error < random_error / 3
    np.testing.assert_allclose(active.mean[active.mask], active.target[active.mask], atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"hints": False}, {"preset": "paper"}])
def test_ask_and_tell_is_run_and_neither_peeks(mnist, digits, rng, options):
    options = options | FEW | {"budget": 30, "seed": 3, "particles": 4}
    result = ads.run(mnist, digits[0], **options)
    assert_same(result, drive(ads.Acquisition(mnist, **options), digits[0]))
    scrambled = np.where(result.mask, digits[0], rng.integers(256, size=(32, 32), dtype="u1"))
    assert_same(result, ads.run(mnist, scrambled, **options))


def test_a_result_does_not_depend_on_its_batch(mnist, digits):
    together = ads.run(mnist, digits, budget=60, batch_size=8)
    for i in (0, 5, 9):
        alone = ads.run(mnist, digits[i], budget=60)
        np.testing.assert_array_equal(together.order[i], alone.order)
        np.testing.assert_allclose(together.mean[i], alone.mean, atol=0.05)


@pytest.mark.parametrize(
    ("measure", "area"), [("pixels", 1), ("rows", 10), ("columns", 6), ("boxes:2", 4)]
)
def test_budgets_are_exact_on_a_colour_image_that_is_not_square(measure, area):
    prior, draw = gaussian_prior((6, 10, 3))
    image = draw(1)[0]
    for policy in POLICIES:
        result = ads.run(prior, image, measure, 5, policy=policy, steps=3, iterations=1)
        assert len(set(result.order)) == 5 and result.mask.sum() == 5 * area, policy
        np.testing.assert_allclose(result.mean[result.mask], image[result.mask], atol=1e-5)
    whole = ads.run(prior, image, measure, "100%", steps=3, iterations=1)
    np.testing.assert_allclose(whole.mean, image, atol=1e-5)


def test_own_function_and_own_mask(mnist, digits):
    def leftmost(particles, mask):
        assert particles.shape[1:] == (32, 32, 1) and mask.shape == (32, 32)
        return -np.indices((32, 32))[1]

    result = ads.run(mnist, digits[0], "columns", 3, policy=leftmost, **FEW)
    assert result.order.tolist() == [0, 1, 2]
    assert (
        ads.run(mnist, digits[0], "columns", policy=result.mask, **FEW).mask == result.mask
    ).all()


def test_own_sensor_and_own_denoiser():
    class Differences(ads.Sensor):
        def forward(self, x, maps=None):
            return x - 0.5 * ops.roll(x, 1, axis=-2)

    gaussian, draw = gaussian_prior((8, 8, 1))
    prior = ads.prior_from_denoiser(gaussian.denoise, (8, 8, 1), value_range=(0, 10))
    assert prior.statistics.spread == pytest.approx(gaussian.statistics.spread, rel=0.2)
    image = 5 + 5 * draw(1)[0]
    result = ads.run(prior, image, Differences(ads.Cells((8, 8), (1, 1))), 64, iterations=8)
    assert np.std(result.mean - image) < 0.02 * image.std()


@pytest.mark.parametrize(
    ("scale", "offset"), [(1 / 255, 0), (2 / 255, -1), (1.0, 0), (np.uint16(257), 0)]
)
def test_the_result_is_in_the_inputs_units(mnist, digits, scale, offset):
    options = {"budget": 300, "policy": "random", **FEW}
    expected = ads.run(mnist, digits[0], **options).mean
    found = ads.run(mnist, digits[0] * scale + offset, **options).mean
    np.testing.assert_allclose((found - offset) / scale, expected, atol=0.05)


def test_the_range_is_never_taken_from_unmeasured_values(mnist):
    image, mask = np.full((32, 32), 0.5), np.eye(32, dtype=bool)
    image[0, 5] = 200
    with pytest.raises(ads.InputError, match="value_range"):
        ads.run(mnist, image, policy=mask, **FEW)


@pytest.mark.parametrize("value", [0, 255])
def test_constant_images_give_finite_results(mnist, value):
    result = ads.run(mnist, np.full((32, 32), value, "u1"), budget=200, **FEW)
    assert np.isfinite(result.samples).all() and np.isfinite(result.std).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"budget": 0}, "from 1 to the 1024"),
        ({"budget": 1025}, "from 1 to the 1024"),
        ({"budget": 2.5}, "whole number"),
        ({"budget": None}, "give a budget"),
        ({"policy": "entrpy"}, "did you mean 'entropy'"),
        ({"policy": np.ones((4, 4))}, "the mask is"),
        ({"policy": np.eye(32)}, "holds 32"),
        ({"policy": lambda particles, mask: np.full(1024, np.nan)}, "not finite"),
        ({"measure": "boxes:0"}, "boxes:4"),
        ({"measure": "kspace-lines"}, "complex prior"),
        ({"stpes": 3}, "did you mean 'steps'"),
        ({"particles": 10**6}, "particles must be"),
        ({"noise": -1}, "negative"),
        ({"seed": -1}, "negative"),
        ({"signals": np.full((32, 32), np.nan)}, "NaN"),
        ({"signals": np.zeros((32, 32, 3))}, "1 channel"),
        ({"signals": np.zeros((0, 32, 32))}, "empty"),
        ({"signals": np.full((32, 32), 3000.0)}, "value_range"),
        ({"signals": np.full((32, 32), 2.8)}, "value_range"),
        ({"signals": np.zeros((28, 28, 8))}, "--slice-axis"),
        ({"stop_at": 0}, "stop_at"),
        ({"signals": np.full((32, 32), 3000, "u2")}, "value_range"),
    ],
)
def test_bad_input_is_named(mnist, digits, change, cause):
    with pytest.raises(ads.InputError, match=cause):
        ads.run(mnist, **{"signals": digits[0], "budget": 10, **change})


def test_a_failed_tell_leaves_the_acquisition_usable(mnist, digits):
    image, scan = digits[0], ads.Acquisition(mnist, budget=20, value_range=(0, 255), **FEW)
    with pytest.raises(ads.InputError, match="out of turn"):
        scan.tell([1])
    while not scan.done:
        request = scan.ask()
        values = image[request.mask]
        far = values + (1e12 if len(scan.order) else 1e4)  # later values may drift
        for bad in (np.append(values, 0), values + np.inf, far, values * 1j, "text"):
            with pytest.raises(ads.InputError):
                scan.tell(bad)
        with pytest.raises(ads.InputError, match="outside 0 to 1023"):
            scan.tell([0], indices=[1024])
        assert (scan.ask().indices == request.indices).all()
        scan.result()
        scan.tell(values)
    with pytest.raises(ads.InputError, match="done"):
        scan.ask()
    assert_same(scan.result(), ads.run(mnist, image, budget=20, **FEW))


def test_floats_need_a_range_when_told(mnist):
    scan = ads.Acquisition(mnist, budget=1, **FEW)
    scan.ask()
    with pytest.raises(ads.InputError, match="value_range"):
        scan.tell([0.5])


def test_stopping_at_a_target_uncertainty(mnist, digits):
    options = {"budget": 400, "steps": 16}
    loose, tight = (ads.run(mnist, digits[0], stop_at=std, **options) for std in (12, 4))
    assert loose.mask.sum() < tight.mask.sum() < 400
    assert np.sqrt(np.mean(tight.std**2)) <= 4 and (tight.order >= 0).sum() == tight.mask.sum()
    live = drive(ads.Acquisition(mnist, stop_at=12, **options), digits[0])
    np.testing.assert_array_equal(live.mean, loose.mean)


def test_the_interval_covers_the_strokes(mnist, digits):
    result = ads.run(mnist, digits[:8], budget=100)
    low, high = result.interval(0.9)
    judged = (result.target > 0) & ~result.mask[..., None]
    assert 0.8 < np.mean(((low <= result.target) & (result.target <= high))[judged]) < 0.97


def test_a_result_shows_as_a_picture(mnist, digits):
    assert ads.run(mnist, digits[0], budget=10, **FEW)._repr_png_().startswith(b"\x89PNG")


def test_values_can_be_read_by_their_indices(mnist, digits):
    scan = ads.Acquisition(mnist, budget=40, **FEW)
    while not scan.done:
        scan.tell(digits[0].ravel()[scan.ask().indices])
    assert_same(scan.result(), ads.run(mnist, digits[0], budget=40, **FEW))
