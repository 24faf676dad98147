"""Driving the loop from the host, in the instrument's own units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ads.acquire.plan import Plan
from ads.errors import require
from ads.loop import Loop, State
from ads.ops.backend import Tensor, compiles_whole, to_device, to_numpy
from ads.ops.program import compiled
from ads.ops.units import Range, Units
from ads.policies import Belief
from ads.policies.choose import NO_PICK
from ads.policies.function import answered
from ads.sampling.sampler import CompiledSampler, keys_of
from ads.sensing import Measured

NOT_FINITE = "a score is not finite; check the policy and prior"
OUTLIER = "a value is far outside the range of the others"


@dataclass(frozen=True)
class Standing:
    """The loop's state, with what the host knows of it: the `steps` and the picks `taken`.

    `units` are None until the opening has been measured; till then its values are `held`.
    Any `deviations` are each entry's own noise, (B, H, W), in the instrument's units.
    """

    state: State
    seeds: Sequence[int]
    steps: int = 0
    taken: int = 0
    units: Units | None = None
    held: np.ndarray | None = None
    deviations: np.ndarray | None = None

    @property
    def order(self) -> np.ndarray:
        """(B, taken)."""
        return to_numpy(self.state.order)[:, : self.taken].astype(np.int64)


class Driver:
    """Compiles a plan's loop, and takes a `Standing` to the next one.

    So a failed call changes nothing, and an acquisition can be finished early on the side.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.loop = plan, plan.loop
        self.sampler = CompiledSampler(self.loop.sampler)
        self._programs: dict[Callable[..., Any], Any] = {}

    def program(self, method: Callable[..., Any]) -> Any:
        """`method(loop, ...)`, compiled."""
        if method not in self._programs:
            variables = self.plan.prior.variables if method is _whole else ()
            self._programs[method] = compiled(method, self.loop.traced(), variables)
        return self._programs[method]

    def begin(self, seeds: Sequence[int]) -> Standing:
        return Standing(to_device(self.plan.state(self.sampler.begin(keys_of(seeds)))), seeds)

    def ask(self, standing: Standing) -> tuple[Standing, np.ndarray, Tensor]:
        """Step until picks are due. Gives the standing, the (B, k) rising picks and any scores."""
        plan = self.plan
        standing = self.advance(standing, int(np.searchsorted(plan.due, standing.taken, "right")))
        count = 1 if plan.policy.learns else int(plan.due[standing.steps]) - standing.taken
        if not standing.steps:
            pairs = zip(standing.seeds, self.free(standing), strict=True)
            drawn = plan.due[0] > len(plan.initial) and len(set(standing.seeds)) > 1
            rows = [plan.opening(*pair, count) for pair in (pairs if drawn else [next(pairs)])]
            return standing, np.sort(np.resize(rows, (len(standing.seeds), count))), None
        state, picks, scores = self._choose(standing.state)
        picks = to_numpy(picks)[:, :count].astype(np.int64)
        require(picks.min() > NO_PICK, NOT_FINITE)
        return replace(standing, state=state), picks, scores

    def tell(
        self,
        standing: Standing,
        picks: np.ndarray,
        planes: np.ndarray,
        value_range: Range,
        deviations: np.ndarray | None = None,
    ) -> Standing:
        """Add the (B, k) `picks`. Of the (B, H, W, K) `planes`, only their entries are read."""
        plan, taken = self.plan, standing.taken + picks.shape[1]
        planes = np.where(plan.mask(picks)[..., None], planes, 0)
        standing = self._with_deviations(standing, plan.mask(picks), planes, deviations)
        if standing.units is None:
            order = np.array(to_numpy(standing.state.order))
            order[:, standing.taken : taken] = picks
            held = planes if standing.held is None else standing.held + planes
            state = standing.state._replace(order=order)
            standing = replace(standing, state=state, taken=taken, held=held)
            # Scale and coil maps come from the whole opening, however it is told.
            return standing if taken < plan.due[0] else self.calibrated(standing, value_range)
        values = _checked(plan.sensor.to_prior(planes, standing.units, plan.prior), plan)
        margin = [(0, 0), (0, -picks.shape[1] % self.loop.picker.most)]
        picks = np.pad(picks.astype(np.int32), margin, constant_values=NO_PICK)
        state = self.program(Loop.record)(standing.state, picks, values)
        return replace(standing, state=state, taken=taken)

    def calibrated(self, standing: Standing, value_range: Range) -> Standing:
        """With its units settled, from what it holds."""
        if standing.units is not None:
            return standing
        held, mask = standing.held, self.plan.mask(standing.order)
        if held is None:
            require(not self.plan.prior.is_complex, "there is no scale until something is measured")
            held = np.zeros((*mask.shape, self.plan.channels), np.float32)
        units, measured = first_measured(self.plan, held, mask, value_range)
        state = to_device(standing.state._replace(measured=measured))
        return _with_noise(replace(standing, state=state, units=units, held=None))

    def advance(self, standing: Standing, until: int) -> Standing:
        """Take the steps before number `until`."""
        chain = standing.state.chain
        for _ in range(standing.steps, until):
            chain = self.sampler.step(chain, standing.state.measured)
        state = standing.state._replace(chain=chain)
        return replace(standing, state=state, steps=max(until, standing.steps))

    def finish(self, standing: Standing, value_range: Range) -> Standing:
        """Run to the end of the reverse process on what has been measured so far."""
        steps = self.plan.settings.steps
        steps = steps if self.plan.settings.diffuses else 1
        until = min((standing.steps // steps + 1) * steps, len(self.plan.due))
        return self.advance(self.calibrated(standing, value_range), until)

    def simulate(self, standing: Standing, planes: np.ndarray, value_range: Range) -> Standing:
        """The whole acquisition, with the instrument's answers already on the device."""
        plan, last = self.plan, len(self.plan.due)
        while standing.taken < plan.due[0]:
            standing = self.tell(*self.ask(standing)[:2], planes, value_range)
        standing = self.calibrated(standing, value_range)
        if standing.taken == plan.budget and not compiles_whole():
            return self.advance(standing, last)
        standing = self._with_deviations(standing, plan.available, planes, None)
        assert standing.units is not None
        with np.errstate(over="ignore"):  # a value that overflows matters only if it is picked
            values = plan.sensor.to_prior(planes, standing.units, plan.prior).astype(np.float32)
        state = self._through(standing.state, to_device(values))
        require(to_numpy(state.order).min() > NO_PICK, NOT_FINITE)
        _checked(to_numpy(state.measured.values), plan)
        return replace(standing, state=state, steps=last, taken=plan.budget)

    def free(self, standing: Standing) -> np.ndarray:
        free = np.tile(self.plan.allowed, (len(standing.seeds), 1))
        np.put_along_axis(free, standing.order, False, 1)
        return free

    def _with_deviations(
        self, standing: Standing, mask: np.ndarray, planes: np.ndarray, given: np.ndarray | None
    ) -> Standing:
        """Once any value has had its own noise, all have. Rules read it only where measured."""
        if given is None and self.plan.poisson:
            given = np.sqrt(np.fmax(planes.mean(-1), 1))  # a count of 0 is no certainty
        if given is None:
            return standing
        require(
            not self.plan.prior.is_complex and self.plan.prior.diffused is self.plan.prior,
            "under complex and latent priors, all values have one noise; give it as a number",
        )
        before = self.plan.noise if standing.deviations is None else standing.deviations
        return _with_noise(replace(standing, deviations=np.where(mask, given, before)))

    def _choose(self, state: State) -> tuple[State, Tensor, Tensor]:
        if self.plan.policy.traceable:
            return self.program(Loop.choose)(state)
        answer = answered(self.loop.policy, self.program(_belief)(state), self.plan.sensor)
        return self.program(Loop.pick)(state, answer)

    def _through(self, state: State, values: Tensor) -> State:
        """From the first step to the last. Only a policy on the host brings anything there."""
        due, policy = self.plan.due, self.plan.policy
        if compiles_whole() and policy.traceable and not policy.learns:
            none, last = self._bounds
            self.program(_whole)(state, values, none)  # compiling is timed apart from the work
            return self.program(_whole)(state, values, last)
        for owed in np.diff(due, append=due[-1]):
            state = state._replace(chain=self.sampler.step(state.chain, state.measured))
            for _ in range(0, owed, self.loop.picker.most):
                state = self.program(Loop.record)(*self._choose(state)[:2], values)
        return state

    @cached_property
    def _bounds(self) -> tuple[Tensor, Tensor]:
        return to_device((np.int32(0), np.int32(len(self.plan.due))))


def first_measured(
    plan: Plan, planes: np.ndarray, mask: np.ndarray, value_range: Range
) -> tuple[Units, Measured]:
    """Calibrate on (B, H, W, K) `planes`, which are zero outside the `mask`, or NaN if failed."""
    mask = mask & ~np.isnan(planes).any(-1)
    planes = np.where(mask[..., None], planes, 0)
    units, maps, seen = plan.sensor.calibrate(planes, mask, plan.prior, value_range)
    values = plan.sensor.to_prior(planes, units, plan.prior).astype(np.float32)
    measured = Measured.of(values, mask, units.deviation(plan.noise))
    _checked(measured.values, plan)
    floor = np.sqrt(np.maximum(np.reshape(seen, (-1, 1, 1, 1, 1)) ** 2 - measured.noise**2, 0))
    maps = measured.maps if maps is None else maps
    return units, measured._replace(floor=floor.astype(np.float32), maps=maps)


def _with_noise(standing: Standing) -> Standing:
    if standing.deviations is None or standing.units is None:
        return standing
    noise = standing.units.deviation(standing.deviations[..., None])[:, None].astype(np.float32)
    measured = standing.state.measured._replace(noise=to_device(noise))
    return replace(standing, state=standing.state._replace(measured=measured))


def _checked(values: np.ndarray, plan: Plan) -> np.ndarray:
    # The first values of a picture may all be background, which then sets its scale.
    require(not np.any(np.abs(values) >= (1e12 if plan.prior.any_picture else 1e6)), OUTLIER)
    return values.astype(np.float32)


def _belief(loop: Loop, state: State) -> Belief:
    return loop.belief(state)._replace(sensor=None)  # only arrays can leave a program


def _whole(loop: Loop, state: State, values: Tensor, until: Tensor) -> State:
    return loop.run(state, lambda picks: values, until)
