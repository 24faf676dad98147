"""From a finished loop's particles to arrays in the input's units."""

import numpy as np

from ads.acquire.result import Frame
from ads.acquire.uncertainty import error_bar
from ads.errors import require
from ads.loop import Loop, State
from ads.ops.backend import Tensor, to_device, to_numpy
from ads.ops.units import Units
from ads.sampling.guidance import Model
from ads.sensing import Measured


def reconstruct(loop: Loop, state: State) -> dict[str, np.ndarray]:
    """The arrays of a `Result`, with a leading axis over the loop's inputs."""
    assert state.particles is not None
    units, program = _units(loop, state), loop.sampler.compiled(_settled)
    samples, magnitudes = to_numpy(program(state.particles.estimate, state.measured))
    require(np.isfinite(samples).all(), "the sampler diverged; lower weight or raise steps")
    arrays = {"mask": loop.plan.mask(state.order), "order": state.order}
    shown = samples if magnitudes is None else magnitudes[..., None]
    std = error_bar(loop.plan, shown, to_numpy(state.particles.variance), state.order)
    if state.measured.floor is not None:
        std = np.sqrt(std**2 + to_numpy(to_device(state.measured).unseen_variance)[:, 0])
    size = np.abs(units.scale)
    arrays["std"] = (size * std).astype(np.float32)
    arrays["samples"] = np.moveaxis(units.to_data(np.moveaxis(samples, 1, 0)), 0, 1)
    arrays["mean"] = units.to_data(samples.mean(1))
    if magnitudes is not None:
        arrays["magnitude"] = (size * shown.mean(1))[..., 0].astype(np.float32)
    return arrays


def frame(loop: Loop, state: State, scores: np.ndarray | None) -> Frame:
    """The first input, as it stands."""
    assert state.particles is not None
    mean = _units(loop, state).to_data(to_numpy(state.particles.estimate).mean(1))[0]
    if scores is not None:
        scores = loop.cells.spread(np.where(loop.free(state)[0], scores[0], np.nan))
    return Frame(mean, loop.plan.mask(state.order[0]), scores, state.order.shape[1])


def _units(loop: Loop, state: State) -> Units:
    if state.units is not None:
        return state.units
    require(not loop.plan.sensor.is_complex, "k-space has no scale until a line is measured")
    return Units.of_range(loop.value_range)


def _settled(model: Model, estimate: Tensor, measured: Measured) -> tuple[Tensor, Tensor]:
    samples = model.settle(estimate, measured)
    return samples, model.sensor.magnitudes(samples, measured) if model.sensor.is_complex else None
