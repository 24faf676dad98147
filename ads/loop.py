"""The one loop: it steps the particles, asks for measurements and is told their values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ads.acquire.plan import Plan, checked_indices
from ads.errors import require
from ads.fields import convert
from ads.ops.backend import Tensor, to_device
from ads.ops.units import Range, Units
from ads.policies import Belief, Design, FixedPolicy
from ads.policies.choose import designed, spaced
from ads.sampling.guidance import Particles
from ads.sampling.sampler import Sampler
from ads.sampling.schedule import picks_due, picks_due_in_rounds
from ads.sensing import Measured

DESIGN_STREAM = 2**31


@dataclass(frozen=True)
class State:
    """Where B acquisitions stand. `order` is (B, n); `tick` counts the steps taken.

    `held` is the (B, H, W, K) values that were told before their units could be settled.
    """

    order: np.ndarray
    measured: Measured
    units: Units | None = None
    particles: Particles | None = None
    tick: int = 0
    held: np.ndarray | None = None


class Loop:
    """Runs one plan on a batch of inputs, one a seed. It never holds a true signal.

    Its methods take a `State` and return a new one, so a failed call changes nothing, and any
    state can be finished early without disturbing the acquisition.
    """

    def __init__(
        self, plan: Plan, seeds: Sequence[int], value_range: Range, start: Tensor = None
    ) -> None:
        self.plan, self.value_range, self.start = plan, value_range, start
        self.seeds = [convert("the seed", seed, int) for seed in seeds]
        require(min(self.seeds) >= 0, "the seed must not be negative")
        self.sampler = Sampler(plan.prior, plan.sensor, plan.settings)
        require(
            start is None or np.shape(start) == self.sampler.shape,
            f"the starting noise must have shape {self.sampler.shape}",
        )
        self.cells, self.channels = plan.sensor.cells, plan.sensor.channels(plan.shape)
        self.allowed = plan.allowed
        first = len(plan.initial)
        if isinstance(plan.policy, FixedPolicy):
            first = plan.budget
        elif plan.sensor.is_complex:
            require(first, "k-space needs an initial line, from which its scale is estimated")
        spread = picks_due_in_rounds if plan.policy.fresh_samples else picks_due
        self.due = spread(plan.settings, first, plan.budget)

    def begin(self) -> State:
        plane = (len(self.seeds), 1, *self.cells.shape)
        depth = self.channels * (2 if self.plan.sensor.is_complex else 1)
        sizes = (*plane, depth), (*plane, 1), (len(self.seeds), 1, 1, 1, 1)
        measured = Measured(*(np.zeros(size, np.float32) for size in sizes))
        return State(np.zeros((len(self.seeds), 0), np.int64), measured)

    def ask(self, state: State) -> tuple[State, np.ndarray, np.ndarray | None]:
        """Step until picks are due. Returns the state, the (B, k) picks and any scores.

        The picks are in rising order, which is the order of their values under a mask.
        """
        taken = state.order.shape[1]
        state = self.advance(state, int(np.searchsorted(self.due, taken, side="right")))
        count, free = int(self.due[state.tick]) - taken, self.free(state)
        count = 1 if self.plan.policy.learns else count
        if state.particles is None:
            return state, np.sort(self._opening(free, count)), None
        belief = Belief(
            self.sampler, state.particles, state.measured, state.order, self.plan.budget
        )
        scores = self.plan.policy.scores(belief)
        return state, np.sort(spaced(scores, free, count, self.cells, self.plan.reach)), scores

    def tell(self, state: State, picks: np.ndarray, planes: np.ndarray) -> State:
        """Add the (B, k) `picks`. Of the (B, H, W, K) `planes`, only their entries are read."""
        new = self.plan.mask(picks)
        reported = np.where(new[..., None], planes, 0)
        state = replace(state, order=np.concatenate([state.order, picks], 1))
        if state.units is not None:
            return self._recorded(state, reported, new)
        state = replace(state, held=reported if state.held is None else state.held + reported)
        # Scale and coil maps come from all the opening lines, however they are told.
        waiting = self.plan.sensor.is_complex and state.order.shape[1] < self.due[0]
        return state if waiting else self._calibrated(state)

    def finish(self, state: State) -> State:
        """Run to the end of the reverse process on what has been measured so far."""
        steps = self.plan.settings.steps
        state = state if state.held is None else self._calibrated(state)
        return self.advance(state, (state.tick // steps + 1) * steps)

    def free(self, state: State) -> np.ndarray:
        free = np.tile(self.allowed, (len(self.seeds), 1))
        np.put_along_axis(free, state.order, False, 1)
        return free

    def checked(self, state: State) -> State:
        """`state`, if it is one that this loop could have reached."""
        blank, batch, plane = self.begin().measured, len(self.seeds), self.cells.shape
        noisy, measured = (batch, *self.sampler.shape), state.measured
        clean, particles = (*noisy[:2], *self.plan.shape), state.particles
        needed = [*zip(measured, (a.shape for a in blank[:3]), strict=False)]
        optional = [(measured.floor, blank.noise.shape), (measured.maps, blank.values.shape)]
        if particles:
            needed += [(particles.noisy, noisy), (particles.estimate, clean)]
            optional += [(particles.variance, clean)]
        require(
            all(
                array is not None and array.shape == shape and np.isfinite(array).all()
                for array, shape in needed + [pair for pair in optional if pair[0] is not None]
            )
            and all(array.dtype == np.float32 for array, _ in needed)
            and (state.held is None or state.held.shape == (batch, *plane, self.channels))
            and state.order.shape[:-1] == (batch,)
            and state.order.dtype.kind == "i"
            and (state.units is not None or state.held is not None or not state.order.size)
            and (particles is None) == (state.tick == 0)
            and 0 <= state.tick < len(self.due),
            "the saved state does not fit its own settings; the file is damaged",
        )
        checked_indices(state.order.ravel(), self.allowed, self.plan.budget)
        return state

    def advance(self, state: State, until: int) -> State:
        """Take the steps before number `until`. Each stage is a new reverse process."""
        steps = self.plan.settings.steps
        while state.tick < until:
            stage, index = divmod(state.tick, steps)
            last = min(until - stage * steps, steps)
            if index and state.particles:
                noisy = state.particles.noisy
            else:
                noisy = self.sampler.start(self.seeds, stage, self.start)
            particles = self.sampler.run(
                state.measured, self.seeds, stage, noisy, range(index, last)
            )
            state = replace(state, particles=particles, tick=stage * steps + last)
        return state

    def _recorded(self, state: State, reported: np.ndarray, mask: np.ndarray) -> State:
        assert state.units is not None
        measured, where = state.measured, mask[:, None, :, :, None]
        values = self.plan.sensor.to_prior(reported, state.units, self.plan.prior)[:, None]
        values = np.where(where, values, measured.values)
        require(np.abs(values).max() < 1e6, "a value is far outside the range of the others")
        mask = np.maximum(measured.mask, where)
        return replace(state, measured=measured._replace(values=values, mask=mask))

    def _calibrated(self, state: State) -> State:
        assert state.held is not None
        plan, measured, mask = self.plan, state.measured, self.plan.mask(state.order)
        units, maps, seen = plan.sensor.calibrate(state.held, mask, plan.prior, self.value_range)
        # Complex noise is shared between the real and the imaginary part.
        share, each = np.sqrt(0.5 if units.is_complex else 1), (-1, 1, 1, 1, 1)
        noise = measured.noise + share * np.reshape(plan.noise / np.abs(units.scale), each)
        floor = None
        if seen is not None:
            floor = np.sqrt(np.maximum((share * seen.reshape(each)) ** 2 - noise**2, 0)).astype("f")
        maps = to_device(maps, split=True)
        measured = measured._replace(noise=noise.astype("f"), maps=maps, floor=floor)
        ready = replace(state, measured=measured, units=units, held=None)
        return self._recorded(ready, state.held, mask)

    def _opening(self, free: np.ndarray, count: int) -> np.ndarray:
        """The picks that precede the first step: the initial cells, then any fixed design."""
        plan, rows = self.plan, []
        for seed, left in zip(self.seeds, free, strict=True):
            picks = plan.initial[left[plan.initial]][:count]
            if isinstance(plan.policy, FixedPolicy):
                rng = np.random.default_rng([seed, DESIGN_STREAM])
                design = Design(plan.sensor, self.sampler.model.statistics, left, count, rng)
                picks = designed(plan.policy.priorities, design, picks)
            rows.append(picks)
        return np.stack(rows)
