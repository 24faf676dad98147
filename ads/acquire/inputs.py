"""Making sense of the arrays that users bring: their axes and their value range."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ads import limits
from ads.errors import InputError, require
from ads.io.source import stacked_last
from ads.ops.units import CONVENTIONS, Range, checked_range, extremes
from ads.priors.base import Prior

# Resampling and noise leave values a little outside their range.
MARGIN = 0.25
# Data that reaches less of a range than this may as well be in another.
SLIVER = 1 / 15
# The share of the values that must rule out the likelier ranges, for measurements to do so too.
TELLING = 0.002
REMEDY = "say its range with value_range (--range LOW HIGH)"


class Sliver(InputError):
    """The data fills too little of its likeliest range to be sure of it."""


def numeric(data: Any, what: str = "the input") -> np.ndarray:
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"{what} must be one array; its parts differ in shape") from error
    require(array.dtype.kind in "biufc", f"{what} must be an array of numbers")
    require(array.size, f"{what} is empty")
    return array


def signal_shape(prior: Prior) -> tuple[int, int, int]:
    """A prior's (H, W, C) as its data has it, where a complex number is one channel."""
    return prior.shape[0], prior.shape[1], 1 if prior.is_complex else prior.shape[2]


def as_stack(data: Any, prior: Prior) -> tuple[np.ndarray, bool]:
    """(N, H, W, C) signals for this prior, and whether `data` was a single one."""
    array = numeric(data)
    shape, channels = array.shape, signal_shape(prior)[2]
    if prior.any_picture and array.dtype.kind != "c":
        return _as_pictures(array)
    require(
        prior.is_complex or array.dtype.kind != "c",
        f"the input is complex, and the prior {prior.name} is real; use a complex prior",
    )
    line = prior.shape[0] == 1
    axes = 1 if line else 2
    if channels == 1 and not (array.ndim > axes and shape[-1] <= (1 if line else 4)):
        array = array[..., None]
    if line and array.ndim in (2, 3):
        array = array[..., None, :, :]
    require(
        array.ndim in (3, 4) and array.shape[-1] == channels,
        f"the input has shape {shape}, but the prior {prior.name} takes {channels} "
        f"channel{'s' * (channels > 1)}, last; convert the input or choose another prior",
    )
    # A real signal is resized, and the size that it is worked at has its own limit.
    limits.check_signal_shape(array.shape[-3:] if prior.is_complex else (1, 1, channels))
    limits.check_picture_size("the input", *array.shape[-3:-1])
    require(
        len(shape) != 3
        or array.ndim == 3
        or shape[1:] == prior.shape[:2]
        or line
        or not stacked_last(shape),
        f"the input has shape {shape}; put the axis over images first (--slice-axis N), or add a "
        "last axis of 1 if it is first already",
    )
    return (array[None], True) if array.ndim == 3 else (array, False)


def _as_pictures(array: np.ndarray) -> tuple[np.ndarray, bool]:
    """Of three axes, a last one that is short or follows a square is channels."""
    shape = array.shape
    require(2 <= array.ndim <= 4, f"the input has shape {shape}; give a picture, cube or stack")
    cube = array.ndim == 3 and (shape[2] <= 4 or shape[0] == shape[1] != shape[2])
    require(
        array.ndim != 3 or cube or shape[1] == shape[2] or 4 * shape[0] <= min(shape[1:]),
        f"the input has shape {shape}; give a cube as (1, H, W, C), or a stack as (N, H, W, 1)",
    )
    array = array if cube or array.ndim == 4 else array[..., None]
    limits.check_picture_size("the input", *array.shape[-3:-1])
    return (array[None], True) if array.ndim == 3 else (array, False)


def shown_range(dtype: np.dtype, low: float, high: float) -> Range:
    """For scoring and drawing a picture whose prior needs no range."""
    return (0.0, 255.0) if dtype == np.uint8 else (low, high if high > low else low + abs(low) + 1)


def possible_ranges(dtype: np.dtype, prior: Prior, given: Sequence[float] | None) -> list[Range]:
    """The ranges that data of this type may be in, the likeliest first."""
    if given is not None:
        return [checked_range(given)]
    trained = np.dtype(prior.data_type)
    if dtype.kind == "b":
        return [(0.0, 1.0)]
    if dtype.name == trained.name or dtype.kind == trained.kind == "f":
        return [prior.value_range]
    if dtype.kind == "f":
        return [*CONVENTIONS, prior.value_range]
    if dtype.kind == "u" and dtype.itemsize <= 2:
        return [(0.0, float(np.iinfo(dtype).max))]
    return [prior.value_range]


def fitting_range(ranges: list[Range], low: float, high: float) -> Range | None:
    return next((span for span in ranges if not _beyond(span, np.array([low, high])).any()), None)


def _beyond(span: Range, values: np.ndarray) -> np.ndarray:
    margin = MARGIN * (span[1] - span[0])
    return (values < span[0] - margin) | (values > span[1] + margin)


def _is_sliver(dtype: np.dtype, low: float, high: float, span: Range) -> bool:
    """Twelve bits stored in sixteen, or floats in small units, would be read as almost black."""
    reach, room = max(-low, high), max(-span[0], span[1])
    return 0 < reach < (min(2, SLIVER * room) if dtype == np.uint8 else SLIVER * room)


def told_range(
    values: np.ndarray, prior: Prior, given: Range | None, noise: float, direct: bool = True
) -> Range:
    """The range of an instrument's `values`. With `direct` they are the signal's, and lie in it."""
    ranges = possible_ranges(values.dtype, prior, given)
    if prior.is_complex or prior.any_picture:
        return ranges[0]
    wide = values.dtype == np.uint16 and prior.data_type != "uint16"
    require(
        given or (len(ranges) == 1 and not wide),
        f"{values.dtype} values may be in any range; {REMEDY}",
    )
    require(
        not direct
        or fitting_range(ranges, float(values.min()) + 6 * noise, float(values.max()) - 6 * noise),
        f"the measured values are outside {ranges[0]}; check them, or {REMEDY}",
    )
    return ranges[0]


class InputRange:
    """The value range of (N, H, W, C) signals that a simulation was given.

    Floats do not carry their range, so it is guessed from all their values. That would be peeking,
    unless the measured values lead to the same guess: `confirm` refuses the result if they do not.
    """

    def __init__(self, signals: np.ndarray, prior: Prior, given: Sequence[float] | None) -> None:
        low, high = extremes(signals)
        self.seen = np.inf, -np.inf
        if prior.is_complex:  # k-space has no range; its scale comes from the measurements
            self.ranges, self.span = [prior.value_range], prior.value_range
            return
        if prior.any_picture:  # nor does its prior read this one
            self.span = checked_range(
                shown_range(signals.dtype, low, high) if given is None else given
            )
            self.ranges = [self.span]
            return
        self.ranges = possible_ranges(signals.dtype, prior, given)
        found = fitting_range(self.ranges, low, high)
        values = f"the input runs from {low:g} to {high:g}"
        if found is None:
            raise InputError(f"{values}, outside {self.ranges[0]}; {REMEDY}")
        if given is None and _is_sliver(signals.dtype, low, high, found):
            raise Sliver(f"{values}, little of {found}; {REMEDY}")
        for likelier in self.ranges[: self.ranges.index(found)]:
            telling = sum(np.sum(_beyond(likelier, signal)) for signal in signals) / signals.size
            require(telling >= TELLING, f"{values}, but nearly all of it fits {likelier}; {REMEDY}")
        self.span = found

    def saw(self, measured: np.ndarray) -> None:
        if len(self.ranges) > 1:
            self.seen = min(self.seen[0], measured.min()), max(self.seen[1], measured.max())

    def confirm(self) -> None:
        require(
            len(self.ranges) == 1 or fitting_range(self.ranges, *self.seen) == self.span,
            f"the measured values do not show the input's range; {REMEDY}",
        )
