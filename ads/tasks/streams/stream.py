"""Ask and tell, a frame at a time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ads import limits
from ads.acquire.acquisition import Request, told_planes
from ads.acquire.plan import make_plan
from ads.acquire.result import Result
from ads.acquire.uncertainty import error_bar
from ads.errors import InputError, require
from ads.fields import convert
from ads.io.settings_file import with_file
from ads.loop import Loop, State
from ads.ops.backend import to_numpy
from ads.ops.program import Stopwatch
from ads.ops.units import Units, checked_range
from ads.policies import Belief
from ads.priors.base import Prior
from ads.sampling.guidance import Particles
from ads.sampling.sampler import Sampler
from ads.sensing import Direct, Measured
from ads.tasks.streams.rota import Rota
from ads.tasks.streams.transition import Transition
from ads.tasks.streams.warm import warm_settings, warm_start

PARTICLES = 2
# A cut: the prediction misses by this many times its usual error, and by this share of the spread.
CUT_RATIO, CUT_SPREAD = 2.2, 0.3
ERROR_MEMORY = 0.8


class Stream:
    """For each frame: `ask`, measure, and `tell`, which gives that frame's result.

    Each request comes from the last frame's beliefs. docs/streams.md has the options.
    """

    def __init__(
        self,
        prior: Prior,
        measure: str = "columns",
        budget: int | str | None = None,
        *,
        cold: bool = False,
        warm_steps: int = 1,
        warm_level: float | None = None,
        transition: Transition | str | Path | None = None,
        seed: int = 0,
        value_range: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        preset, options = with_file(options.pop("preset", "fast"), options)
        few: dict[str, Any] = {"particles": PARTICLES} if preset == "fast" else {}
        self.plan = plan = make_plan(prior, measure, budget, preset=preset, **few | options)
        require(
            isinstance(plan.sensor, Direct) and prior.diffused is prior,
            "a stream measures pixels, rows, columns or boxes, under a prior of pixels",
        )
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
        self._loop = Loop(plan, [seed], prior.value_range)
        self._statistics = self._loop.sampler.model.statistics
        warm = warm_settings(
            plan.settings, self._statistics, prior.levels[0], warm_steps, warm_level
        )
        self._warm = Sampler(prior, plan.sensor, warm)
        self.seed, self.cuts = self._loop.seeds[0], 0
        self._rota = Rota(plan, self._statistics, self.seed)
        self._last: State | None = None
        self._pending: np.ndarray | None = None
        self._change: Any = 0.0
        self._memory: Any = None
        self._usual_miss: float | None = None
        self._watch = Stopwatch()

    @property
    def frames(self) -> int:
        """How many have been told or skipped."""
        return self._rota.frames

    def ask(self) -> Request:
        """What to measure of the next frame. Asking again before `tell` gives the same request."""
        if self._pending is None:
            with self._watch:
                self._pending = np.sort(self._rota.choose(self._belief()))
        return Request(self._pending.copy(), self.plan.mask(self._pending))

    def tell(self, values: Any) -> Result:
        """Report `frame[request.mask]`. A failed call changes nothing."""
        if self._pending is None:
            raise InputError("tell() came out of turn; call ask() first")
        loop = self._loop
        planes = told_planes(values, self._pending, loop, self.value_range)
        with self._watch:
            calls = self._advance(loop.tell(loop.begin(), self._pending[None], planes))
        self.value_range = loop.value_range
        return self._result(self._last, calls)

    def skip(self) -> Result:
        """The frame was dropped. Gives the last estimate again, with nothing measured."""
        held = self._result(self._last or self._unseen(), 0)
        self._rota.passed()
        self._pending = None
        return replace(held, order=np.full_like(held.order, -1))

    def described(self) -> dict[str, Any]:
        own = {"cold": self.cold, "warm_levels": self._warm.settings.levels}
        names = {"transition": self.transition and self.transition.name, "seed": self.seed}
        return self.plan.described() | own | names

    def _unseen(self) -> State:
        """Before any frame arrives, the prior's own moments are all there is."""
        moments = (a[None, None] for a in (self._statistics.mean, self._statistics.variance))
        units = Units.of_range(self.value_range or self.plan.prior.value_range)
        state = replace(self._loop.begin(), order=self.ask().indices[None], units=units)
        return replace(state, particles=Particles(None, *moments))

    def _belief(self) -> Belief | None:
        last = self._last
        if last is None or last.particles is None:
            return None
        return Belief(self._warm, last.particles, last.measured, last.order, self.plan.budget)

    def _advance(self, state: State) -> int:
        """Take the frame's measurements in. Returns the network calls that it took."""
        measured, seeds = state.measured, self._loop.seeds
        last = self._last and self._last.particles
        usual, cut, sampler, noisy = None, False, self._loop.sampler, None
        if last:
            predicted = last.estimate + self._change
            usual, cut = self._judged(predicted, measured)
            if not cut and not self.cold:
                sampler = self._warm
                noisy = warm_start(sampler, predicted, measured, seeds, self.frames)
        particles = to_numpy(sampler.run(measured, seeds, self.frames, noisy))
        require(np.isfinite(particles.estimate).all(), "the sampler diverged; lower weight")
        if self.transition and not self.cold:
            mean = particles.estimate.mean(1)
            before = last.estimate.mean(1) if last and not cut else mean
            memory = None if cut else self._memory
            change, self._memory = self.transition.step(mean, mean - before, memory)
            self._change = to_numpy(change)[:, None]
        self._rota.passed(state.order[0])
        self._last, self._pending = replace(state, particles=particles), None
        self._usual_miss, self.cuts = usual, self.cuts + cut
        return sampler.settings.steps * sampler.settings.particles

    def _judged(self, predicted: np.ndarray, measured: Measured) -> tuple[float | None, bool]:
        """The usual miss of predictions after this one, and whether this frame is a cut."""
        misses = measured.mask * (predicted.mean(1, keepdims=True) - measured.values)
        miss = float(np.sqrt(np.sum(misses**2) / measured.mask.sum() / misses.shape[-1]))
        if self._usual_miss is None:
            return miss, False
        if miss > max(CUT_RATIO * self._usual_miss, CUT_SPREAD * self._statistics.spread):
            return None, True
        return ERROR_MEMORY * self._usual_miss + (1 - ERROR_MEMORY) * miss, False

    def _result(self, state: State | None, calls: int) -> Result:
        seconds, compiling = self._watch.lap()
        assert state is not None and state.particles is not None and state.units is not None
        samples, within = state.particles.estimate[0], state.particles.variance
        variance = samples.var(0) + (0 if within is None else within[0].mean(0))
        mask = self.plan.mask(state.order[0]) & (calls > 0)
        if self._usual_miss and not self.cold:
            # The particles know nothing of motion, so the error bar takes its size from how far
            # the latest measurements fell from their predictions.
            variance = ndimage.gaussian_filter(variance, 1, axes=(0, 1))
            typical = variance[~mask].sum() / max((~mask).sum() * variance.shape[-1], 1)
            variance *= self._usual_miss**2 / 2 / (typical + 1e-12)
        elif calls:
            variance = error_bar(self.plan, samples[None], within, state.order)[0] ** 2
        variance[mask] *= self.plan.noise > 0
        return Result(
            mean=state.units.to_data(samples.mean(0)),
            std=(state.units.scale * np.sqrt(variance)).astype(np.float32),
            samples=state.units.to_data(samples),
            mask=mask,
            order=state.order[0],
            value_range=self.value_range or self.plan.prior.value_range,
            settings={"measure": self.plan.measure},
            network_calls=calls,
            seconds=seconds,
            compile_seconds=compiling,
        )
