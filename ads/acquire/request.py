"""What an instrument is asked for, and making sense of what it tells."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ads.acquire.inputs import numeric, told_range
from ads.acquire.plan import Plan
from ads.errors import require
from ads.ops.route import short_route
from ads.ops.units import Range, as_pairs
from ads.sensing import Cells


@dataclass(frozen=True)
class Request:
    """The candidates to measure next, in rising order, and the (H, W) entries that they cover."""

    indices: np.ndarray
    mask: np.ndarray
    _cells: Cells = field(repr=False)
    _backwards: bool = field(repr=False)

    @classmethod
    def of(cls, plan: Plan, picks: np.ndarray, number: int) -> "Request":
        return cls(picks.copy(), plan.mask(picks), plan.sensor.cells, number % 2 == 1)

    @cached_property
    def route(self) -> np.ndarray:
        """The same candidates along a short way. Requests take turns in their direction."""
        way = self.indices[short_route(self._cells.corners(self.indices))]
        return way[::-1] if self._backwards else way

    @property
    def points(self) -> np.ndarray:
        """(k, 2): the row and column at which each candidate of the `route` begins."""
        return self._cells.corners(self.route)


def told_planes(
    told: Any, picks: np.ndarray, plan: Plan, known: Range | None, drifting: bool = False
) -> tuple[np.ndarray, Range]:
    """What an instrument told of `picks`, as `Driver.tell` takes it, and its range."""
    values, channels = numeric(told, "the values"), reported_channels(plan)
    values = np.where(told.mask, np.nan, values) if np.ma.is_masked(told) else values
    if np.iscomplexobj(values) and not plan.prior.is_complex:
        require(not plan.sensor.direct, "tell() got complex values of a real signal")
        values = as_pairs(values[..., None] if values.ndim < 2 else values)
    planes = _placed(values, picks, plan, channels, "values")
    require(not np.isinf(values).any(), "tell() got infinite values; give NaN for a failed reading")
    read, inside = values[~np.isnan(values)], plan.sensor.direct and not drifting
    if not len(read):
        return planes, known or plan.prior.value_range
    noise = np.sqrt(np.abs(read).max()) if plan.poisson else plan.noise
    return planes, told_range(read, plan.prior, known, noise, inside)


def told_deviations(told: Any, picks: np.ndarray, plan: Plan) -> np.ndarray:
    """(1, H, W). Where an entry's channels have their own, this is their root mean square."""
    given = numeric(told, "deviations")
    valid = np.isrealobj(given) and not (np.isinf(given) | (given < 0)).any()
    require(valid, "deviations must be finite, and not negative")
    squares, channels = np.nan_to_num(given.astype(float)) ** 2, reported_channels(plan)
    if given.ndim == 0:
        return np.full((1, *plan.sensor.cells.shape), np.sqrt(squares))
    channels = 1 if given.size == plan.mask(picks).sum() else channels
    return np.sqrt(_placed(squares, picks, plan, channels, "deviations").mean(-1))


def reported_channels(plan: Plan) -> int:
    return plan.channels // 2 if plan.prior.is_complex else plan.channels


def _placed(values: np.ndarray, picks: np.ndarray, plan: Plan, depth: int, what: str) -> np.ndarray:
    """(1, H, W, depth), from values that follow the mask or, in a row for each, the `picks`."""
    cells, mask = plan.sensor.cells, plan.mask(picks)
    shape, entries = (int(mask.sum()), depth), np.flatnonzero(mask)
    rows = len(picks), shape[0] // len(picks), depth
    by_pick = np.prod(rows) == values.size and values.shape in (rows, rows[:2])
    if not by_pick and plan.prior.is_complex and values.shape == shape[::-1] != shape:
        values = values.T  # coils first
    require(
        by_pick
        or values.shape == shape
        or (1 in shape and values.ndim <= 1 and values.size == max(shape)),
        f"tell() got {what} of shape {values.shape}, and needs {shape}: plane[request.mask]",
    )
    rising = (np.diff(picks) > 0).all()
    require(
        rising or by_pick or cells.size[0] == 1,
        f"indices do not rise, so give a row of {what} for each; or give plane[request.mask] alone",
    )
    if by_pick or not rising:
        turn = np.zeros(cells.count, np.int64)
        turn[picks] = np.arange(len(picks))
        entries = entries[np.argsort(cells.spread(turn)[mask], kind="stable")]
    planes = np.zeros((mask.size, depth), np.result_type(values, np.float32))
    planes[entries] = values.reshape(shape)
    return planes.reshape(1, *mask.shape, depth)
