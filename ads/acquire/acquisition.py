"""Ask and tell: one acquisition, driven by its instrument."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ads.acquire.inputs import numeric, told_range
from ads.acquire.plan import checked_indices, make_plan
from ads.acquire.reconstruction import frame, reconstruct
from ads.acquire.result import Frame, Result
from ads.acquire.snapshot import read_snapshot, write_snapshot
from ads.acquire.stopping import checked_target, reached
from ads.errors import InputError, reading, require
from ads.fields import convert
from ads.loop import Loop
from ads.ops.program import Stopwatch
from ads.ops.units import Range, checked_range
from ads.priors.base import Prior
from ads.sensing import Measured, Sensor


@dataclass(frozen=True)
class Request:
    """The candidates to measure next, and the (H, W) entries that they cover."""

    indices: np.ndarray
    mask: np.ndarray


class Acquisition:
    """Call `ask`, measure, and call `tell`, until `done`. The options are those of `ads.run`."""

    def __init__(
        self,
        prior: Prior,
        measure: str | Sensor = "pixels",
        budget: int | str | None = None,
        *,
        seed: int = 0,
        value_range: Sequence[float] | None = None,
        record: bool = False,
        stop_at: float | None = None,
        start_noise: np.ndarray | None = None,
        **options: Any,
    ) -> None:
        self.plan = make_plan(prior, measure, budget, **options)
        self.value_range = None if value_range is None else checked_range(value_range)
        self.record, self.stop_at = bool(record), checked_target(stop_at)
        self._loop = Loop(self.plan, [seed], self.value_range or prior.value_range, start_noise)
        self._state = self._loop.begin()
        self._pending: np.ndarray | None = None
        self._history: list[Frame] = []
        self._stopped, self._extra_steps, self._watch = False, 0, Stopwatch()

    @property
    def order(self) -> np.ndarray:
        """The candidates measured so far."""
        return self._state.order[0].copy()

    @property
    def measured(self) -> Measured:
        """The values so far, in the prior's units."""
        return self._state.measured

    @property
    def done(self) -> bool:
        return self._stopped or len(self.order) == self.plan.budget

    def warm_up(self) -> None:
        """Compile everything now, so that the instrument never waits for it."""
        loop = Loop(self.plan, self._loop.seeds, self._loop.value_range)
        planes = np.ones((1, *loop.cells.shape, loop.channels), np.float32)
        with self._watch:
            state = loop.begin()
            for _ in range(2):
                if state.order.shape[1] < self.plan.budget and not self.plan.policy.learns:
                    state, picks, _ = loop.ask(state)
                    state = loop.tell(state, picks, planes)
            reconstruct(loop, loop.advance(state, state.tick + 1))

    def ask(self) -> Request:
        """What to measure next. Asking again before `tell` gives the same request."""
        require(not self.done, "the acquisition is done; call result()")
        if self._pending is None:
            with self._watch:
                self._state, picks, scores = self._loop.ask(self._state)
            self._pending = picks[0]
            if self.record and self._state.particles is not None:
                self._history.append(frame(self._loop, self._state, scores))
        return Request(self._pending.copy(), self.plan.mask(self._pending))

    def tell(self, values: Any, indices: Sequence[int] | np.ndarray | None = None) -> None:
        """Report `plane[request.mask]`: one row an entry, row by row, one column a channel or coil.

        If other candidates were measured than those asked for, name them in `indices`.
        """
        if self._pending is None:
            raise InputError("tell() came out of turn; call ask() first")
        picks, loop = self._pending, self._loop
        if indices is not None:
            left = self.plan.budget - len(self.order)
            picks = checked_indices(indices, loop.free(self._state)[0], left)
            require(len(picks), "indices is empty; name the candidates that were measured")
            require(
                (np.diff(picks) > 0).all(), "sort indices; values go row by row, as under a mask"
            )
        planes = told_planes(values, picks, loop, self.value_range)
        with self._watch:
            state = loop.tell(self._state, picks[None], planes)
            if self.stop_at is not None and state.order.shape[1] < self.plan.budget:
                self._stopped, steps = reached(loop, state, self.stop_at)
                self._extra_steps += 0 if self._stopped else steps
        self._state, self._pending, self.value_range = state, None, loop.value_range

    def result(self) -> Result:
        """The best estimate from what has been measured so far. Asking for it changes nothing."""
        with self._watch:
            state = self._loop.finish(self._state)
            arrays = reconstruct(self._loop, state)
        return Result(
            **arrays,
            value_range=None if self.plan.sensor.is_complex else self._loop.value_range,
            history=[*self._history, frame(self._loop, state, None)] if self.record else (),
            settings=self.plan.described() | {"seed": self._loop.seeds[0], "stop_at": self.stop_at},
            network_calls=(state.tick + self._extra_steps) * self.plan.settings.particles,
            seconds=self._watch.seconds,
            compile_seconds=self._watch.compiling,
        )[0]

    def save(self, path: str | Path) -> None:
        """Write the acquisition as it stands, for `Acquisition.load`."""
        options = {"value_range": self.value_range, "stop_at": self.stop_at, "record": self.record}
        pending = None if self._pending is None else self._pending.tolist()
        standing = {"pending": pending, "stopped": self._stopped, "extra_steps": self._extra_steps}
        write_snapshot(path, self._loop, self._state, options, standing)

    @classmethod
    def load(cls, path: str | Path, prior: Prior | None = None, **own: Any) -> "Acquisition":
        """Resume a saved acquisition. Pass a `policy` or `measure` of your own again, in `own`."""
        options, state, standing = read_snapshot(path, prior, own)
        with reading(path, "a saved acquisition"):
            scan = cls(**options)
            scan._state = scan._loop.checked(state)
            if standing["pending"] is not None:
                free, left = scan._loop.free(state)[0], scan.plan.budget - len(scan.order)
                scan._pending = checked_indices(standing["pending"], free, left)
            scan._stopped = convert("stopped", standing["stopped"], bool)
            scan._extra_steps = convert("extra_steps", standing["extra_steps"], int)
        return scan


def told_planes(told: Any, picks: np.ndarray, loop: Loop, known: Range | None) -> np.ndarray:
    """What an instrument told of `picks`, as `Loop.tell` takes it. It sets the loop's range."""
    plan, mask = loop.plan, loop.plan.mask(picks)
    values = _checked(told, (int(mask.sum()), loop.channels), plan.sensor.is_complex)
    loop.value_range = told_range(values, plan.prior, known, plan.noise, plan.sensor.unitary)
    planes = np.zeros((1, *mask.shape, loop.channels), np.result_type(values, np.float32))
    planes[0, mask] = values
    return planes


def _checked(told: Any, shape: tuple[int, int], is_complex: bool) -> np.ndarray:
    values = numeric(told, "the values")
    if is_complex and values.shape == shape[::-1] != shape:
        values = values.T  # kspace[:, request.mask], with coils first
    require(
        values.shape == shape or (1 in shape and values.ndim <= 1 and values.size == max(shape)),
        f"tell() got shape {values.shape}, and the request needs {shape}: plane[request.mask]",
    )
    require(np.isfinite(values).all(), "tell() got NaN or infinite values; measure again")
    require(is_complex or values.dtype.kind != "c", "tell() got complex values of a real signal")
    return values.reshape(shape)
