"""Everything about an acquisition that is settled before it starts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ads import limits
from ads.errors import require
from ads.fields import convert
from ads.io.settings_file import with_file
from ads.policies import Policy, PolicyLike, make_policy
from ads.policies.fixed import MaskPolicy
from ads.priors.base import Prior
from ads.sampling.presets import completed, preset_settings
from ads.sampling.settings import Settings
from ads.sensing import Sensor, make_sensor


@dataclass(frozen=True)
class Plan:
    """`available` is the (H, W) entries that exist; `initial` are the cells measured first."""

    prior: Prior
    sensor: Sensor
    measure: str
    policy: Policy
    settings: Settings
    budget: int
    initial: np.ndarray
    available: np.ndarray
    noise: float

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.sensor.signal_shape(self.prior), self.prior.shape[2])

    @property
    def allowed(self) -> np.ndarray:
        """(candidates,): those that have an available entry."""
        return self.sensor.cells.total(self.available) > 0

    @property
    def reach(self) -> float:
        """How far, in pixels, a pick damps the scores around it."""
        return (self.settings.damping or 0) * self.policy.spaced

    def mask(self, indices: np.ndarray) -> np.ndarray:
        return self.sensor.cells.mask(indices) & self.available

    def described(self) -> dict[str, Any]:
        names = {"prior": self.prior.name, "measure": self.measure, "policy": self.policy.name}
        amounts = {"budget": self.budget, "initial": self.initial.tolist(), "noise": self.noise}
        return {**names, **amounts, "shape": list(self.shape[:2]), **asdict(self.settings)}


def make_plan(
    prior: Prior,
    measure: str | Sensor = "pixels",
    budget: int | str | None = None,
    policy: PolicyLike = "entropy",
    preset: str | Path | Settings = "fast",
    noise: float = 0.0,
    initial: int | Sequence[int] | None = None,
    available: np.ndarray | None = None,
    shape: Sequence[int] | None = None,
    coils: int = 1,
    coil_maps: np.ndarray | None = None,
    **changes: Any,
) -> Plan:
    """Check the options that `run` and `Acquisition` share. docs/api.md explains each."""
    require(isinstance(prior, Prior), "the first argument must be a prior; use ads.load_prior")
    sensor = (
        measure if isinstance(measure, Sensor) else _sensor(prior, measure, shape, coils, coil_maps)
    )
    cells, (preset, changes) = sensor.cells, with_file(preset, changes)
    values = prod(cells.shape) * max(prior.shape[2], 2 * getattr(sensor, "coils", 0))
    # Checked now as well, because choosing the settings takes memory at this size.
    limits.check_particles(convert("particles", changes.get("particles") or 1, int), values)
    available = np.ones(cells.shape, bool) if available is None else np.asarray(available) != 0
    if available.shape == (cells.count,):
        available = cells.spread(available)
    require(available.shape == cells.shape, f"available must be {cells.shape} or ({cells.count},)")
    sensor, free = sensor.restricted_to(available), cells.total(available) > 0

    chooser = make_policy(policy, cells)
    if isinstance(chooser, MaskPolicy):
        budget = int(np.sum(chooser.chosen & free)) if budget is None else budget
        initial = initial or 0
    count = _budget(budget, cells.count, int(free.sum()))
    noise = convert("noise", noise, float)
    require(noise >= 0, "noise is a standard deviation, and must not be negative")

    settings = (
        preset if isinstance(preset, Settings) else preset_settings(preset, prior, sensor, count)
    )
    settings = completed(settings.changed(changes), prior, sensor, count)
    require(settings.steps >= 2, "steps must be 2 or more: picks come between steps")
    limits.check_particles(settings.particles, values)
    if initial is None and preset == "paper" and sensor.is_complex and coils == 1:
        below_centre = np.argsort(cells.distance_from_centre())[1]  # the paper's line 63
        initial = [below_centre] if free[below_centre] else None
    first = _initial(sensor.initial(count) if initial is None else initial, sensor, free, count)
    name = measure if isinstance(measure, str) else "custom"
    return Plan(prior, sensor, name, chooser, settings, count, first, available, noise)


def checked_indices(indices: Any, free: np.ndarray, most: int) -> np.ndarray:
    """Candidate numbers that a user gave, if each is still `free` and there are at most `most`."""
    indices = np.atleast_1d(indices)
    require(
        indices.ndim == 1 and (indices.dtype.kind in "iu" or not indices.size),
        "candidates must be a list of whole numbers",
    )
    require(len(indices) <= most, f"{len(indices)} candidates pass the {most} left in the budget")
    require(len(set(indices)) == len(indices), "a candidate is given twice")
    for index in indices:
        require(0 <= index < len(free), f"candidate {index} is outside 0 to {len(free) - 1}")
        require(free[index], f"candidate {index} is already measured, or is not available")
    return indices.astype(np.int64)


def _sensor(
    prior: Prior, measure: str, shape: Sequence[int] | None, coils: int, maps: np.ndarray | None
) -> Sensor:
    if shape is None:
        shape = prior.shape[:2] if maps is None else np.shape(maps)[1:]
    plane = convert("shape", shape, tuple[int, ...])
    require(len(plane) == 2, f"shape must be (height, width), not {plane}")
    limits.check_signal_shape((*plane, convert("coils", coils, int)))
    require(
        plane == prior.shape[:2] or prior.any_size,
        f"the prior {prior.name} works only at {prior.shape[0]}x{prior.shape[1]}",
    )
    sensor = make_sensor(measure, plane, coils, maps)
    require(
        prior.is_complex or not sensor.is_complex,
        f"k-space needs a complex prior, such as brain-mri, and {prior.name} is real",
    )
    require(
        sensor.is_complex or not prior.is_complex,
        f"{prior.name} is a prior for complex images; measure kspace-lines or kspace-points",
    )
    return sensor


def _budget(budget: int | str | None, candidates: int, free: int) -> int:
    require(budget is not None, 'give a budget: a number of candidates, or a share such as "25%"')
    if isinstance(budget, str) and budget.strip().endswith("%"):
        share = convert("the budget", budget.strip()[:-1], float)
        count = round(share / 100 * candidates)
    else:
        count = convert("the budget", budget, int)
    require(
        1 <= count <= free, f"the budget is {count}; it must be from 1 to the {free} candidates"
    )
    return count


def _initial(
    initial: int | Sequence[int], sensor: Sensor, free: np.ndarray, budget: int
) -> np.ndarray:
    if np.ndim(initial) == 0:
        count = convert("initial", initial, int)
        require(0 <= count <= budget, f"initial is {count}; it must be from 0 to the budget")
        central = np.argsort(sensor.cells.distance_from_centre(), kind="stable")
        return central[free[central]][:count]
    return checked_indices(initial, free, budget)
