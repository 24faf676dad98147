"""Ask and tell, a frame at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ads import limits
from ads.acquire.driver import first_measured
from ads.acquire.idle import refuse_idle
from ads.acquire.plan import make_plan
from ads.acquire.presets import Preset
from ads.acquire.request import Request, told_planes
from ads.acquire.result import Result
from ads.acquire.uncertainty import error_bar
from ads.errors import InputError, require
from ads.fields import convert
from ads.io.loading import PriorLike, as_prior
from ads.loop import State
from ads.ops.backend import to_device, to_numpy
from ads.ops.program import Stopwatch, compiled
from ads.ops.units import Units, checked_range
from ads.policies.names import PolicyLike
from ads.sampling.sampler import CompiledSampler, Sampler, keys_of
from ads.sensing import Measured
from ads.tasks.streams.scheduling import Scheduler
from ads.tasks.streams.transition import Transition
from ads.tasks.streams.warm import predicted_miss, warm_settings, warm_start

FAST = {"particles": 2}
# A cut: the prediction misses by this many times its usual error, and by this share of the spread.
CUT_RATIO, CUT_SPREAD = 2.2, 0.3
ERROR_MEMORY = 0.8


class Stream:
    """For each frame: `ask`, measure, and `tell`, which gives that frame's result.

    Each request comes from the last frame's beliefs. docs/streams.md has the options.
    """

    def __init__(
        self,
        prior: PriorLike,
        measure: str = "columns",
        budget: int | str | None = None,
        *,
        policy: PolicyLike = "entropy",
        preset: Preset = "fast",
        noise: float = 0.0,
        cold: bool = False,
        warm_steps: int = 1,
        warm_level: float | None = None,
        transition: Transition | str | Path | None = None,
        seed: int = 0,
        value_range: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        prior, unsuited = as_prior(prior), "a stream measures pixels, rows, columns or boxes"
        of_pixels = not prior.is_complex and prior.diffused is prior
        require(of_pixels and not str(measure).startswith("kspace"), f"{unsuited} of real frames")
        require(not prior.any_picture, f"{prior.name} cannot stream; train a prior on such frames")
        plan = make_plan(prior, measure, budget, policy, preset, noise, fast=FAST, **options)
        self.plan = plan
        refuse_idle(preset, options, plan.settings, plan.policy)
        require(plan.sensor.direct, unsuited)
        require(not plan.poisson, "a stream's values have one noise; give it as a number")
        require(not plan.policy.fresh_samples, f"the policy {plan.policy.name} cannot stream")
        warm_steps = convert("warm_steps", warm_steps, int)
        require(1 <= warm_steps <= limits.STEPS, "warm_steps must be 1 or more")
        require(warm_level is None or warm_level > 0, "warm_level must be above 0")
        self.cold = cold
        self.value_range = None if value_range is None else checked_range(value_range)
        if isinstance(transition, str | Path):
            transition = Transition.load(transition)
        self.transition = transition
        require(
            not transition or transition.network.settings()["channels"] == prior.shape[2],
            "the transition model's channels differ from the prior's",
        )
        warm = warm_settings(
            plan.settings, plan.statistics, prior.levels[0], warm_steps, warm_level
        )
        self._cold = CompiledSampler(plan.loop.sampler)
        self._warm = CompiledSampler(Sampler.of(prior, plan.sensor, warm))
        self._warm_start, self._miss = (
            compiled(function, self._warm.sampler) for function in (warm_start, predicted_miss)
        )
        self._warm_levels, self.seed, self.cuts = warm.levels, convert("the seed", seed, int), 0
        require(self.seed >= 0, "the seed must not be negative")
        self._scheduler = Scheduler(plan, self.seed)
        self._last: State | None = None
        self._pending: np.ndarray | None = None
        self._change: Any = np.zeros((1, 1, *plan.shape), np.float32)
        self._memory: Any = None
        self._usual_miss: float | None = None
        self._watch = Stopwatch()

    @property
    def frames(self) -> int:
        """How many have been told or skipped."""
        return self._scheduler.frames

    def ask(self) -> Request:
        """What to measure of the next frame. Asking again before `tell` gives the same request."""
        if self._pending is None:
            with self._watch:
                self._pending = np.sort(self._scheduler.choose(self._last))
        return Request.of(self.plan, self._pending, self.frames)

    def tell(self, values: Any) -> Result:
        """Report `frame[request.mask]`. A failed call changes nothing."""
        if self._pending is None:
            raise InputError("tell() came out of turn; call ask() first")
        picks, plan = self._pending, self.plan
        planes, span = told_planes(values, picks, plan, self.value_range)
        require(not np.isnan(planes).any(), "tell() got NaN; if the frame was dropped, call skip()")
        with self._watch:
            measured = first_measured(plan, planes, plan.mask(picks[None]), span)[1]
            calls = self._advance(picks, to_device(measured))
        self.value_range = span
        return self._result(calls)

    def skip(self) -> Result:
        """The frame was dropped. Gives the last estimate again, with nothing measured."""
        held = self._result(0)
        self._scheduler.passed()
        self._pending = None
        return held

    def described(self) -> dict[str, Any]:
        own = {"cold": self.cold, "warm_levels": self._warm_levels}
        names = {"transition": self.transition and self.transition.name, "seed": self.seed}
        return self.plan.described() | own | names

    def _advance(self, picks: np.ndarray, measured: Measured) -> int:
        """Take the frame's measurements in. Returns the network calls that it took."""
        key, last = keys_of([self.seed], self.frames), self._last and self._last.chain
        usual, cut = None, False
        if last:
            usual, cut = self._judged(float(to_numpy(self._miss(last, self._change, measured))))
        if last and not cut and not self.cold:
            sampler, chain = self._warm, self._warm_start(last, self._change, measured, key)
        else:
            sampler, chain = self._cold, self._cold.begin(key)
        chain = sampler.run(chain, measured)
        estimate = to_numpy(chain.estimate)
        require(np.isfinite(estimate).all(), "the sampler diverged; lower weight")
        if self.transition and not self.cold:
            mean = estimate.mean(1)
            before = to_numpy(last.estimate).mean(1) if last and not cut else mean
            memory = None if cut else self._memory
            change, self._memory = self.transition.step(mean, mean - before, memory)
            self._change = change[:, None]
        self._scheduler.passed(picks)
        self._last, self._pending = (
            State(chain, measured, picks[None].astype("i"), None, None),
            None,
        )
        self._usual_miss, self.cuts = usual, self.cuts + cut
        return int(sampler.sampler.steps) * self.plan.settings.particles

    def _judged(self, miss: float) -> tuple[float | None, bool]:
        """The usual miss of predictions after this one, and whether this frame is a cut."""
        if self._usual_miss is None:
            return miss, False
        if miss > max(CUT_RATIO * self._usual_miss, CUT_SPREAD * self.plan.statistics.spread):
            return None, True
        return ERROR_MEMORY * self._usual_miss + (1 - ERROR_MEMORY) * miss, False

    def _result(self, calls: int) -> Result:
        """With no `calls`, the frame was dropped."""
        plan, (seconds, compiling) = self.plan, self._watch.lap()
        span, order = self.value_range or plan.prior.value_range, np.full(plan.budget, -1)
        # Before any frame arrives, the prior's own moments are all there is.
        samples, within = plan.statistics.mean[None], plan.statistics.variance[None]
        mask, units = np.zeros(plan.shape[:2], bool), Units.of_range(span)
        if self._last:
            samples, within = (to_numpy(a)[0] for a in self._last.chain[3:5])
        if self._last and calls:
            order = self._last.order[0].astype(np.int64)
            mask = plan.mask(order)
        variance = samples.var(0) + within.mean(0)
        if self._usual_miss and not self.cold:
            # The particles know nothing of motion, so the error bar takes its size from how far
            # the latest measurements fell from their predictions.
            variance = ndimage.gaussian_filter(variance, 1, axes=(0, 1))
            typical = variance[~mask].sum() / max((~mask).sum() * variance.shape[-1], 1)
            variance *= self._usual_miss**2 / 2 / (typical + 1e-12)
        elif calls:
            exact = np.float32(not plan.noise) * mask[None, ..., None]
            variance = error_bar(plan, samples[None], within[None], exact, plan.budget)[0] ** 2
        variance[mask] *= self.plan.noise > 0
        return Result(
            mean=units.to_data(samples.mean(0)),
            std=(units.scale * np.sqrt(variance)).astype(np.float32),
            samples=units.to_data(samples),
            mask=mask,
            order=order,
            value_range=span,
            settings={"measure": self.plan.measure},
            network_calls=calls,
            seconds=seconds,
            compile_seconds=compiling,
        )
