"""From what a user gave as `measure` to the sensor that a plan works with."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np

from ads import limits
from ads.errors import lookup, require
from ads.fields import convert
from ads.ops.structure import holding
from ads.priors.base import Prior
from ads.sensing.cells import Cells
from ads.sensing.direct import Direct
from ads.sensing.mri.scanner import KSPACE_CELLS, make_scanner
from ads.sensing.sensor import Sensor


def make_sensor(measure: str, shape: tuple[int, int], **options: Any) -> Sensor:
    """The sensor that `measure` names. The `options` are those of MRI."""
    known = dict.fromkeys(["pixels", "rows", "columns", "boxes", *KSPACE_CELLS])
    lookup(known, str(measure).partition(":")[0], "measure")
    if measure in KSPACE_CELLS:
        return make_scanner(measure, shape, **options)
    require(not options, "coils need a k-space measure: use kspace-lines")
    return Direct(Cells.named(measure, shape))


def sensor_for(
    prior: Prior, measure: str | Sensor, shape: Sequence[int] | None, **options: Any
) -> Sensor:
    """`shape` is the signals' (H, W), where that is not the prior's."""
    usual = measure.signal_shape(prior) if isinstance(measure, Sensor) else prior.shape[:2]
    plane = convert("shape", usual if shape is None else shape, tuple[int, ...])
    require(len(plane) == 2, f"shape must be (height, width), not {plane}")
    limits.check_signal_shape((*plane, 1))
    require(
        plane == prior.shape[:2] or prior.any_size,
        f"the prior {prior.name} works only at {prior.shape[0]}x{prior.shape[1]}",
    )
    if isinstance(measure, Sensor):
        require(
            measure.direct or not prior.any_picture,
            f"{prior.name} measures pixels, rows, columns or boxes; train a prior for your sensor",
        )
        require(not options, "coils are for the k-space measures; give your sensor its own")
        return _checked(measure, (*plane, prior.shape[2]), prior)
    sensor = make_sensor(measure, plane, **options)
    remedy = "kspace-lines or kspace-points" if sensor.direct else "pixels, or use brain-mri"
    require(
        sensor.direct != prior.is_complex,
        f"{prior.name} is {'a' if sensor.direct else 'no'} complex prior; measure {remedy}",
    )
    return sensor


def _checked(sensor: Sensor, shape: tuple[int, ...], prior: Prior) -> Sensor:
    """A copy of a user's sensor, which later edits leave alone, tried out on a blank signal."""
    require(not getattr(sensor, "__slots__", ()), "a sensor cannot have slots; declare it without")
    kept = {k: deepcopy(v) if _is_data(v) else v for k, v in vars(sensor).items()}
    sensor, blank = holding(type(sensor), kept | {"_plane": shape[:2]}), np.zeros((1, *shape), "f")
    if type(sensor).channels is not Sensor.channels:
        return sensor
    planes = None
    with suppress(Exception):  # it may use its arrays as only NumPy allows
        planes = Sensor.simulate(sensor, blank)
    if planes is None:
        vars(sensor)["_needs_numpy"] = True
        planes = Sensor.simulate(sensor, blank)
    require(
        planes.shape[1:-1] == tuple(sensor.cells.shape)
        and not (prior.is_complex and planes.shape[-1] % 2),
        f"forward gave {planes.shape[1:]} for a signal, and its cells need {sensor.cells.shape} "
        "and then channels: for a complex signal, pairs of a real and an imaginary part",
    )
    return sensor


def _is_data(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    return isinstance(value, np.ndarray | int | float)
