"""Everything about an acquisition that is settled before it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, prod
from typing import Any

import numpy as np

from ads import limits
from ads.acquire.idle import refuse_idle
from ads.acquire.presets import Preset, acquisition_presets, completed, resolved
from ads.errors import require
from ads.fields import convert
from ads.io.loading import PriorLike, as_prior
from ads.loop import Loop, State
from ads.policies import Design, FixedPolicy, Policy
from ads.policies.choose import NO_PICK, Picker
from ads.policies.fixed import MaskPolicy, designed, halton
from ads.policies.names import PolicyLike, make_policy
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.sampler import Chain, Sampler
from ads.sampling.schedule import padded, picks_due, picks_due_in_rounds
from ads.sampling.settings import Settings
from ads.sensing import Measured, Sensor
from ads.sensing.measures import sensor_for

DESIGN_STREAM = 2**31
SPACING = ("smoothing", "damping", "gaps")


@dataclass(frozen=True)
class Plan:
    """`available` is the (H, W) entries that exist; `initial` are the cells measured first.

    With `poisson`, the values are counts, and their noise follows from them.
    """

    prior: Prior
    sensor: Sensor
    measure: str
    policy: Policy
    settings: Settings
    budget: int
    initial: np.ndarray
    available: np.ndarray
    noise: float
    start_noise: np.ndarray | None = None
    poisson: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.sensor.signal_shape(self.prior), self.prior.shape[2])

    @cached_property
    def statistics(self) -> Statistics:
        return self.prior.statistics.resized(self.shape[:2])

    @cached_property
    def channels(self) -> int:
        return self.sensor.channels(self.shape)

    @property
    def allowed(self) -> np.ndarray:
        """(candidates,): those that have an available entry."""
        return self.sensor.cells.total(self.available) > 0

    @cached_property
    def due(self) -> np.ndarray:
        """How many candidates are measured before each step."""
        share = 1 if isinstance(self.policy, FixedPolicy) else self.settings.opening
        first = max(ceil(share * self.budget), len(self.initial))
        spread = picks_due_in_rounds if self._restarts else picks_due
        return spread(self.settings, first, self.budget)

    @property
    def _restarts(self) -> bool:
        return self.policy.fresh_samples and self.settings.diffuses

    @cached_property
    def loop(self) -> Loop:
        policy, settings = self.policy, self.settings
        more = {"restarts": self._restarts, "start_noise": self.start_noise}
        sampler = Sampler.of(self.prior, self.sensor, settings, **more)
        require(
            self.start_noise is None or self.start_noise.shape == sampler.shape,
            f"the starting noise must have shape {sampler.shape}",
        )
        most = 1 if policy.learns else max(int(np.diff(self.due).max(initial=0)), 1)
        spacing = {n: getattr(settings, n) for n in SPACING if n in policy.reads}
        picker = Picker(self.sensor.cells, most, **spacing)
        due = padded(np.append(self.due, self.budget).astype(np.int32))
        return Loop(sampler, policy.under(settings), picker, due, self.available.astype("f"))

    def state(self, chain: Chain) -> State:
        """The loop's state for a new chain, with nothing measured."""
        count, cells = chain.key.shape[0], self.sensor.cells
        values = np.zeros((count, *cells.shape, self.channels), np.float32)
        nothing = Measured.of(values, np.zeros(values.shape[:3], bool))
        memory = np.stack([np.asarray(self.policy.first_memory(cells), np.float32)] * count)
        order = np.full((count, self.budget), NO_PICK, np.int32)
        return State(chain, nothing, order, memory, nothing.values)

    def opening(self, seed: int, free: np.ndarray, count: int) -> np.ndarray:
        """The picks that precede the first step: the initial cells, then a fixed design."""
        picks = self.initial[free[self.initial]][:count]
        rank = self.policy.priorities if isinstance(self.policy, FixedPolicy) else halton
        rng = np.random.default_rng([seed, DESIGN_STREAM])
        return designed(rank, Design(self.sensor, self.prior, free, count, rng), picks)

    def mask(self, indices: np.ndarray) -> np.ndarray:
        return self.sensor.cells.mask(indices) & self.available

    def described(self) -> dict[str, Any]:
        names = {"prior": self.prior.name, "measure": self.measure, "policy": self.policy.name}
        amounts = {"budget": self.budget, "initial": self.initial.tolist()}
        amounts["noise"] = "poisson" if self.poisson else self.noise
        shape = self.shape if self.prior.any_picture else self.shape[:2]
        return {**names, **amounts, "shape": list(shape), **self.settings.described()}


def make_plan(
    prior: PriorLike,
    measure: str | Sensor = "pixels",
    budget: int | str | None = None,
    policy: PolicyLike = "entropy",
    preset: Preset = "fast",
    noise: float | str = 0.0,
    initial: int | Sequence[int] | None = None,
    available: np.ndarray | None = None,
    shape: Sequence[int] | None = None,
    coils: int = 1,
    coil_maps: np.ndarray | None = None,
    start_noise: np.ndarray | None = None,
    fast: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Plan:
    """Check the options that `run` and `Acquisition` share. docs/api.md explains each.

    `fast` is the settings in which a task's `fast` preset differs.
    """
    prior, described = as_prior(prior), {}
    if prior.any_picture:
        require(shape is not None, f"{prior.name} takes any size; give shape=(H, W) or (H, W, C)")
        sides = convert("shape", shape, tuple[int, ...])
        prior, shape = prior.for_channels(prod(sides[2:])), sides[:2]
    if coils != 1 or coil_maps is not None:
        described = {"coils": coils, "coil_maps": coil_maps}
        shape = np.shape(coil_maps)[1:] if shape is None and coil_maps is not None else shape
    sensor = sensor_for(prior, measure, shape, **described)
    cells = sensor.cells
    values = prod(cells.shape) * sensor.channels((*sensor.signal_shape(prior), prior.shape[2]))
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
    poisson = isinstance(noise, str) and noise.strip().lower() == "poisson"
    noise = 0.0 if poisson else convert("noise", noise, float)
    require(noise >= 0, "noise is a standard deviation, and must not be negative")

    presets = acquisition_presets(prior, sensor, chooser, count, fast or {})
    settings = resolved(presets, preset, changes)
    settings = completed(settings, prior, sensor, count, len(sensor.opening(count, free)))
    require(
        settings.steps >= 2 or (settings.opening == 1 and not settings.diffuses),
        "steps must be 2 or more: picks come between steps",
    )
    limits.check_particles(settings.particles, values)
    if initial is None:
        # The cosine schedule starts from pure noise, so it gains nothing from a long opening.
        initial = sensor.opening(count, free, least=settings.schedule == "cosine").tolist()
        initial = initial or int(prior.is_complex)
    first = _initial(initial, sensor, free, count)
    require(
        len(first) or isinstance(chooser, FixedPolicy) or not prior.is_complex,
        "a complex signal needs an initial measurement, from which its scale is estimated",
    )
    name = measure if isinstance(measure, str) else "custom"
    given = None if start_noise is None else np.asarray(start_noise, np.float32)
    return Plan(
        prior, sensor, name, chooser, settings, count, first, available, noise, given, poisson
    )


def refuse_idle_in(plan: Plan, preset: Preset, changes: dict[str, Any]) -> None:
    single = np.diff(plan.due).max(initial=0) <= 1
    reasons = {"damping": "while each round makes one pick"} if single else {}
    refuse_idle(preset, changes, plan.settings, plan.policy, reasons)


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
        return sensor.cells.central_first(free)[:count] if count else np.zeros(0, np.int64)
    return checked_indices(initial, free, budget)
