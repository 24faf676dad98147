"""Sensors, guidance rules and policies of a user's own, as docs/extending.md describes them."""

from dataclasses import dataclass

import keras
import numpy as np
import pytest
from keras import ops

import ads
from ads.sampling import guidance
from tests.conftest import ROOT, gaussian_prior, python
from tests.test_acquisition import assert_same, drive

CELLS = ads.Cells((8, 8), (1, 1))
WHOLE = {"budget": 64, "policy": "random", "steps": 6, "iterations": 4}
GAIN = np.ones((8, 8, 1))


@pytest.fixture(scope="module")
def gaussian():
    prior, draw = gaussian_prior((8, 8, 1))
    return prior, draw(1)[0]


def error(result):
    return np.abs(result.image - result.target).mean()


class Attributes(ads.Sensor):
    def __init__(self, gain, shift=0):
        super().__init__(CELLS)
        self.gain, self.shift = gain, shift

    def forward(self, x, maps=None):
        return ops.roll(x, self.shift, axis=-2) * self.gain


@dataclass(frozen=True)
class Fields(ads.Sensor):
    gain: np.ndarray

    def forward(self, x, maps=None):
        return x * self.gain


@dataclass(frozen=True)
class NeedsNumPy(Fields):
    def forward(self, x, maps=None):
        return ops.multiply(x, np.ascontiguousarray(self.gain, "f"))


class Global(ads.Sensor):
    def forward(self, x, maps=None):
        return ops.multiply(x, GAIN.astype("f"))


@pytest.mark.parametrize(
    "make",
    [
        Attributes,
        lambda g: Fields(CELLS, g),
        lambda g: NeedsNumPy(CELLS, g),
        lambda g: Global(CELLS),
    ],
    ids=["attributes", "fields", "numpy", "global"],
)
def test_a_sensor_with_arrays_is_right_after_an_edit(gaussian, make):
    GAIN[:] = 1
    sensor = make(GAIN)
    for _ in range(2):
        assert error(ads.run(*gaussian, sensor, **WHOLE)) < 0.01
        GAIN[::2] *= -1


def test_new_arrays_compile_nothing_and_other_edits_are_seen(gaussian):
    sensor = Attributes(np.ones((8, 1, 1)))
    ads.run(*gaussian, sensor, **WHOLE)
    sensor.gain = -sensor.gain
    again = ads.run(*gaussian, sensor, **WHOLE)
    sensor.shift = 3
    assert again.compile_seconds == 0
    assert max(error(again), error(ads.run(*gaussian, sensor, **WHOLE))) < 0.01


def test_a_sensor_of_the_wrong_shape_is_named(gaussian):
    with pytest.raises(ads.InputError, match=r"forward gave \(8, 8, 1\)"):
        ads.run(*gaussian, Fields(ads.Cells((4, 8), (1, 1)), np.ones(1)), budget=3)


def test_a_complex_sensor_keeps_its_imaginary_part():
    prior, draw = gaussian_prior((8, 8, 2), is_complex=True)
    image = 300 * draw(1)[0].view("F")
    sensor, options = Fields(CELLS, np.full(1, 2.0)), WHOLE | {"policy": "entropy"}
    result = ads.run(prior, image, sensor, **options)
    np.testing.assert_allclose(result.target, np.abs(image), rtol=1e-5)
    assert np.abs(result.mean - image).mean() < 0.02 * np.abs(image).mean()
    assert_same(result, drive(ads.Acquisition(prior, sensor, **options), 2 * image))


def test_a_real_signal_may_give_complex_values(gaussian):
    class Fourier(ads.Sensor):
        def forward(self, x, maps=None):
            return ops.stack(ops.fft2((x[..., 0], 0 * x[..., 0])), -1) / 8

    prior, image = gaussian
    scan = ads.Acquisition(prior, Fourier(CELLS), value_range=(-1, 1), **WHOLE)
    result = drive(scan, np.fft.fft2(image[..., 0]) / 8)
    np.testing.assert_allclose(result.mean, image, atol=0.02)


def test_the_radial_example_is_short_and_works(tmp_path):
    example = ROOT / "examples" / "radial.py"
    assert len(example.read_text().splitlines()) < 60
    assert float(python(example, cwd=tmp_path).split()[-2]) > 30


def test_a_rule_gets_the_same_result_and_error_bars_under_any_name(mnist, digits, tmp_path):
    def mine(model, noisy, measured, tick):
        return guidance.gaussian(model, noisy, measured, tick)

    ours = ads.run(mnist, digits[0], budget=30)
    assert_same(ours, ads.run(mnist, digits[0], budget=30, guidance=mine))
    ads.Acquisition(mnist, budget=30, guidance=mine).save(tmp_path / "scan")
    with pytest.raises(ads.InputError, match="guidance of your own"):
        ads.Acquisition.load(tmp_path / "scan")
    assert_same(
        ours, drive(ads.Acquisition.load(tmp_path / "scan", mnist, guidance=mine), digits[0])
    )


def test_a_rule_sees_edits_to_what_it_closes_over(gaussian):
    shift = [0.0]

    def rule(model, noisy, measured, tick):
        return noisy, 0 * noisy + shift[0]

    for shift[0] in (0.25, 0.5):
        result = ads.run(*gaussian, budget=2, steps=2, guidance=rule, project=False)
        np.testing.assert_allclose(result.mean, shift[0])


def test_dps_works_on_the_default_preset(mnist, digits):
    assert error(ads.run(mnist, digits[:4], budget=100, guidance="dps")) / 127.5 < 0.02


def test_a_function_starts_level_with_our_policies(mnist, digits):
    ours = ads.run(mnist, digits[:8], budget=100, policy="variance", particles=4)
    same = ads.run(mnist, digits[:8], budget=100, policy=lambda b: b.variance, particles=4)
    assert np.mean(same.mask == ours.mask) > 0.99
    plain = ads.run(mnist, digits[:8], budget=100, policy=lambda particles, mask: particles.var(0))
    assert error(plain) < 1.1 * error(ads.run(mnist, digits[:8], budget=100))


def test_a_function_keeps_a_memory_which_is_saved(gaussian, tmp_path):
    def onwards(belief):
        assert belief.free.sum() == 64 - belief.mask.sum() == 64 - (belief.order >= 0).sum()
        return np.arange(64) == 10 * belief.memory[0], belief.memory + 1

    prior, image = gaussian
    scan = ads.Acquisition(prior, budget=4, steps=8, policy=onwards)
    while not scan.done:
        scan.tell(image[scan.ask().mask])
        scan.save(tmp_path / "scan")
        scan = ads.Acquisition.load(tmp_path / "scan", prior, policy=onwards)
    assert scan.order.tolist() == [0, 10, 20, 30]


@pytest.mark.parametrize("traceable", [False, True])
def test_a_policy_class_runs_on_the_host_or_the_device(gaussian, traceable):
    class Preferring(ads.Policy):
        def scores(self, belief):
            assert isinstance(belief.variance, np.ndarray) != traceable
            return 0 * belief.variance + self.favourite

    policy = Preferring()
    policy.traceable = traceable
    for favourite in (5, 41):
        policy.favourite = np.eye(64, dtype="f")[favourite]
        assert ads.run(*gaussian, budget=1, steps=2, policy=policy).order == [favourite]


def test_a_task_is_measured_where_it_looks_with_its_latest_weights(gaussian):
    task = keras.Sequential([keras.Input((8, 8, 1)), keras.layers.Flatten(), keras.layers.Dense(2)])
    for looked_at in ([3, 50], [20, 63]):
        task.set_weights([np.eye(64)[:, looked_at], np.zeros(2)])
        result = ads.run(*gaussian, budget=2, steps=4, policy=ads.task_policy(task))
        assert sorted(result.order) == looked_at


def test_measuring_for_a_classifier_beats_entropy(shared):
    from experiments.task import classifier, recognised

    with np.load(shared / "data/mnist/mnist.npz") as data:
        test = data["x_test"][::20], data["y_test"][::20]
    entropy, task = (recognised(*test, 15, p) for p in ("entropy", ads.task_policy(classifier())))
    assert task.mean() > entropy.mean()
