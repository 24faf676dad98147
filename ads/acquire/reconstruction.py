"""From a finished loop's particles to arrays in the input's units."""

import numpy as np

from ads.acquire.driver import Driver, Standing
from ads.acquire.result import Frame
from ads.acquire.selfcheck import self_checked, shows_contrast
from ads.acquire.uncertainty import error_bar
from ads.errors import require
from ads.fields import convert
from ads.loop import Loop
from ads.ops.backend import Tensor, to_numpy
from ads.ops.image import thinned
from ads.ops.units import Range, Units
from ads.sampling.completion import drawn
from ads.sensing import Measured


def reconstruct(driver: Driver, finished: Standing, draw: bool = True) -> dict[str, np.ndarray]:
    """The arrays of a `Result`, with a leading axis over the inputs.

    One pass leaves no particles to be its samples, so those are drawn, if `draw` is set.
    """
    plan, (chain, measured, *_), units = driver.plan, finished.state, finished.units
    assert units is not None
    exact, samples, *magnitudes = to_numpy(driver.program(_shown)(chain.estimate, measured))
    require(np.isfinite(samples).all(), "the sampler diverged; lower weight or raise steps")
    (shown, unseen), mean = magnitudes or (samples, np.zeros((1,) * 5, "f")), samples.mean(1)
    within = None if magnitudes else to_numpy(chain.variance)
    std = error_bar(plan, shown, within, exact, finished.taken)
    std, arrays = self_checked(driver, finished, mean, std)
    if draw and not plan.settings.diffuses:
        samples = drawn(mean, std, to_numpy(chain.reach), plan.settings.particles, finished.seeds)
    size = np.abs(units.scale)
    arrays |= {"mask": to_numpy(measured.mask)[:, 0, ..., 0] > 0, "order": finished.order}
    arrays["std"] = (size * np.sqrt(std**2 + unseen[:, 0])).astype(np.float32)
    arrays["samples"] = np.moveaxis(units.to_data(np.moveaxis(samples, 1, 0)), 0, 1)
    arrays["mean"] = units.to_data(mean)
    if magnitudes:
        arrays["magnitude"] = (size * shown.mean(1))[..., 0].astype(np.float32)
    return arrays


def frame(driver: Driver, standing: Standing, scores: Tensor, value_range: Range) -> Frame:
    """The first input, as it stands, at the size that it is shown at."""
    units, cells = standing.units or Units.of_range(value_range), driver.plan.sensor.cells
    mean = thinned(units.to_data(to_numpy(standing.state.chain.estimate).mean(1))[0]).copy()
    if scores is not None:
        scores = cells.spread(np.where(driver.free(standing)[0], to_numpy(scores)[0], np.nan))
        scores = thinned(scores).copy()
    return Frame(mean, thinned(driver.plan.mask(standing.order[0])).copy(), scores, standing.taken)


def checked_target(stop_at: float | None) -> float | None:
    target = convert("stop_at", stop_at, float | None)
    require(target is None or target > 0, "stop_at is a deviation in the input's units, above 0")
    return target


def reached(driver: Driver, standing: Standing, value_range: Range, target: float) -> int:
    """0 if stopping one input now leaves a root-mean-square `std` within `target`.

    Particles in mid-process agree more than finished ones, so the process is finished on the side.
    If that was in vain, this returns the steps that it took.
    """
    finished = driver.finish(standing, value_range)
    plan, in_vain = driver.plan, finished.steps - standing.steps
    if plan.prior.any_picture and not shows_contrast(to_numpy(finished.state.measured)).all():
        return in_vain
    std = reconstruct(driver, finished, draw=False)["std"][0].astype(np.float64)
    std = std[plan.available] if plan.sensor.direct else std
    return 0 if np.sqrt(np.mean(std**2)) <= target else in_vain


def _shown(loop: Loop, estimate: Tensor, measured: Measured) -> tuple[Tensor, ...]:
    """The exact entries and the samples; and if they are complex, the sensor's `magnitudes`."""
    model = loop.sampler.model
    samples = model.projected(estimate, measured)
    if not model.prior.is_complex:
        return measured.exact[:, 0], samples
    return measured.exact[:, 0], samples, *model.sensor.magnitudes(samples, measured)
