"""Ask and tell: one acquisition, driven by its instrument."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ads.acquire.driver import Driver
from ads.acquire.inputs import shown_range
from ads.acquire.plan import checked_indices, make_plan, refuse_idle_in
from ads.acquire.presets import Preset
from ads.acquire.reconstruction import checked_target, frame, reached, reconstruct
from ads.acquire.request import Request, reported_channels, told_deviations, told_planes
from ads.acquire.result import Frame, Result
from ads.acquire.snapshot import read_snapshot, restored, write_snapshot
from ads.errors import InputError, reading, require
from ads.fields import convert
from ads.io.loading import PriorLike
from ads.ops.backend import to_numpy
from ads.ops.program import Stopwatch
from ads.ops.units import Range, checked_range, extremes
from ads.policies.names import PolicyLike
from ads.priors.base import Prior
from ads.sensing import Measured, Sensor


class Acquisition:
    """Call `ask`, measure, and call `tell`, until `done`. The options are those of `ads.run`."""

    def __init__(
        self,
        prior: PriorLike,
        measure: str | Sensor = "pixels",
        budget: int | str | None = None,
        *,
        policy: PolicyLike = "entropy",
        preset: Preset = "fast",
        guidance: Any = None,
        noise: float | str = 0.0,
        initial: int | Sequence[int] | None = None,
        available: np.ndarray | None = None,
        shape: Sequence[int] | None = None,
        stop_at: float | None = None,
        seed: int = 0,
        value_range: Sequence[float] | None = None,
        coils: int = 1,
        coil_maps: np.ndarray | None = None,
        start_noise: np.ndarray | None = None,
        record: bool = False,
        **settings: Any,
    ) -> None:
        given = policy, preset, noise, initial, available, shape, coils, coil_maps, start_noise
        self.plan = make_plan(prior, measure, budget, *given, guidance=guidance, **settings)
        refuse_idle_in(self.plan, preset, settings)
        self.value_range = None if value_range is None else checked_range(value_range)
        self.record, self.stop_at = bool(record), checked_target(stop_at)
        self._driver, self._watch = Driver(self.plan), Stopwatch()
        with self._watch:
            self._standing = self._driver.begin([convert("the seed", seed, int)])
        self._pending: np.ndarray | None = None
        self._history: list[Frame] = []
        self._stopped, self._extra_steps = False, 0

    @property
    def order(self) -> np.ndarray:
        """The candidates measured so far."""
        return self._standing.order[0]

    @property
    def measured(self) -> Measured:
        """The values so far, in the prior's units."""
        return to_numpy(self._driver.calibrated(self._standing, self._span).state.measured)

    @property
    def done(self) -> bool:
        return self._stopped or self._standing.taken == self.plan.budget

    @property
    def _span(self) -> Range:
        return self.value_range or self.plan.prior.value_range

    def warm_up(self) -> None:
        """Compile everything now, so that the instrument never waits for it."""
        driver, plan = self._driver, self.plan
        planes = np.ones((1, *plan.sensor.cells.shape, reported_channels(plan)), np.float32)
        with self._watch:
            standing = driver.begin(self._standing.seeds)
            for _ in range(3):
                if standing.taken < plan.budget and not plan.policy.learns:
                    standing = driver.tell(*driver.ask(standing)[:2], planes, self._span)
            standing = driver.calibrated(standing, self._span)
            reconstruct(driver, driver.advance(standing, standing.steps + 1))

    def ask(self) -> Request:
        """What to measure next. Asking again before `tell` gives the same request."""
        require(not self.done, "the acquisition is done; call result()")
        if self._pending is None:
            with self._watch:
                self._standing, picks, scores = self._driver.ask(self._standing)
            self._pending = picks[0]
            if self.record and self._standing.steps:
                self._history.append(frame(self._driver, self._standing, scores, self._span))
        return Request.of(self.plan, self._pending, self._standing.steps)

    def tell(
        self, values: Any, indices: Sequence[int] | np.ndarray | None = None, deviations: Any = None
    ) -> None:
        """Report `plane[request.mask]`: one row an entry, row by row, one column a channel or coil.

        With `indices`, the values are of those candidates, in that order. A NaN is a reading that
        failed. `deviations` is the noise of each entry, or of all of them.
        """
        if self._pending is None:
            raise InputError("tell() came out of turn; call ask() first")
        picks, driver = self._pending, self._driver
        if indices is not None:
            picks = self._checked(indices)
            require(len(picks), "indices is empty; name the candidates that were measured")
        # Once values have borne the range out, later ones may drift past it.
        begun = self._standing.taken > 0 and self.value_range is not None
        planes, span = told_planes(values, picks, self.plan, self.value_range, begun)
        noise = None if deviations is None else told_deviations(deviations, picks, self.plan)
        with self._watch:
            standing = driver.tell(self._standing, np.sort(picks)[None], planes, span, noise)
            if self.stop_at is not None and standing.taken < self.plan.budget:
                in_vain = reached(driver, standing, span, self.stop_at)
                self._stopped, self._extra_steps = not in_vain, self._extra_steps + in_vain
        self._standing, self._pending = standing, None
        if not self.plan.prior.any_picture:
            self.value_range = span
        elif getattr(values, "dtype", None) == np.uint8:
            self.value_range = self.value_range or shown_range(np.dtype(np.uint8), 0, 255)

    def result(self) -> Result:
        """The best estimate from what has been measured so far. Asking for it changes nothing."""
        driver, span = self._driver, self._span
        with self._watch:
            finished = driver.finish(self._standing, span)
            arrays = reconstruct(driver, finished)
        if self.plan.prior.any_picture and not self.value_range:
            span = shown_range(arrays["mean"].dtype, *extremes(arrays["mean"]))
        result = Result(
            **arrays,
            value_range=None if "magnitude" in arrays else span,
            history=[*self._history, frame(driver, finished, None, span)] if self.record else (),
            settings=self.plan.described() | {"seed": finished.seeds[0], "stop_at": self.stop_at},
            network_calls=(finished.steps + self._extra_steps) * driver.loop.sampler.particles,
            seconds=self._watch.seconds,
            compile_seconds=self._watch.compiling,
        )[0]
        result.warn_if_contradicted()
        return result

    def save(self, path: str | Path) -> None:
        """Write the acquisition as it stands, for `Acquisition.load`."""
        options = {"value_range": self.value_range, "stop_at": self.stop_at, "record": self.record}
        pending = None if self._pending is None else self._pending.tolist()
        turn = {"pending": pending, "stopped": self._stopped, "extra_steps": self._extra_steps}
        write_snapshot(path, self.plan, self._standing, options, turn)

    @classmethod
    def load(cls, path: str | Path, prior: Prior | None = None, **own: Any) -> "Acquisition":
        """Resume from a file. Pass again any `policy`, `measure` or `guidance` of your own."""
        options, arrays, header = read_snapshot(path, prior, own)
        with reading(path, "a saved acquisition"):
            scan, turn = cls(**options), header["standing"]
            scan._standing = restored(scan.plan, scan._standing, arrays, header)
            scan._pending = None if turn["pending"] is None else scan._checked(turn["pending"])
            scan._stopped = convert("stopped", turn["stopped"], bool)
            scan._extra_steps = convert("extra_steps", turn["extra_steps"], int)
        return scan

    def _checked(self, indices: Any) -> np.ndarray:
        left = self.plan.budget - self._standing.taken
        return checked_indices(indices, self._driver.free(self._standing)[0], left)
