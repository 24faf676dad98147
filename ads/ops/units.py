"""Between the data's own units and a prior's [-1, 1]."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ads.errors import require

Range = tuple[float, float]
CONVENTIONS: list[Range] = [(0.0, 1.0), (-1.0, 1.0), (0.0, 255.0)]


@dataclass(frozen=True)
class Units:
    """data = offset + scale * signal."""

    offset: Any
    scale: Any

    @staticmethod
    def of_range(value_range: Sequence[float], is_complex: bool = False) -> "Units":
        low, high = checked_range(value_range)
        return ComplexUnits(0.0, high) if is_complex else Units((high + low) / 2, (high - low) / 2)

    @staticmethod
    def of_measured(values: np.ndarray, mask: np.ndarray) -> "Units":
        """For each input: what centres each channel of its values, and about fills 1."""
        pairs = zip(values, mask, strict=True)
        seen = [v[m].astype(np.float64) if m.any() else 0 * v[0, :1] for v, m in pairs]
        centre = np.array([v.mean(0) for v in seen])[:, None, None]
        spread = np.sqrt([v.var(0).mean() for v in seen]).reshape(-1, 1, 1, 1)
        size = np.abs(centre).max(-1, keepdims=True)
        alike = np.where(size > 0, size, 1)
        return Units(centre, np.where(spread > 1e-12 * size, 2 * spread, alike))

    def to_prior(self, data: np.ndarray) -> np.ndarray:
        return ((data - self.offset) / self.scale).astype(np.float32)

    def to_data(self, signal: np.ndarray) -> np.ndarray:
        # Beside a large offset, single precision would lose the signal.
        kind = np.float64 if np.max(np.abs(self.offset) / self.scale) > 1e3 else np.float32
        return np.asarray(self.offset, kind) + np.asarray(self.scale, kind) * signal.astype(kind)

    def deviation(self, noise: Any) -> Any:
        """What noise of this deviation in the data is in each of a prior's channels."""
        return noise / np.abs(self.scale)


@dataclass(frozen=True)
class ComplexUnits(Units):
    """Complex data is (real, imaginary) channels to a prior.

    `gain` is the instrument's own, which measurements carry and the reconstruction does not.
    """

    gain: float = 1.0

    def to_prior(self, data: np.ndarray) -> np.ndarray:
        return as_pairs(data / self.scale)

    def to_data(self, signal: np.ndarray) -> np.ndarray:
        return (self.scale / self.gain * as_complex(signal)).astype(np.complex64)

    def deviation(self, noise: Any) -> Any:
        return np.sqrt(0.5) * super().deviation(noise)


def as_pairs(values: np.ndarray) -> np.ndarray:
    """Complex (..., C) as real (..., 2 C), each real part followed by its imaginary part."""
    return np.ascontiguousarray(values, np.complex64).view(np.float32)


def as_complex(pairs: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)


def joined_pairs(array: np.ndarray) -> np.ndarray:
    """A last axis of I and Q as complex numbers, at their own precision. Other arrays stay."""
    if array.ndim < 2 or array.shape[-1] != 2 or array.dtype.kind == "c":
        return array
    kind = np.result_type(array, np.complex64)
    return np.ascontiguousarray(array, np.finfo(kind).dtype).view(kind)[..., 0]


def brightness(magnitude: np.ndarray) -> float:
    """The typical magnitude of what is bright, however much empty space surrounds it."""
    peak = float(magnitude.max())
    power = (magnitude / peak) ** 2 if peak else np.ones(1)
    return peak * float(np.sqrt(np.sum(power**2) / np.sum(power)))


def turned_scale(size: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(B, 1, 1, 1): the phase of each input's strongest value, so that results turn with it."""
    flat = values.reshape(len(values), -1)
    strongest = flat[np.arange(len(flat)), np.abs(flat).argmax(1)].astype(np.complex128)
    return (np.maximum(size, 1e-100) * np.exp(1j * np.angle(strongest))).reshape(-1, 1, 1, 1)


def checked_range(value_range: Sequence[float]) -> Range:
    valid = len(value_range) == 2 and -np.inf < value_range[0] < value_range[1] < np.inf
    require(valid, f"the value range {value_range} must be two finite numbers, the lower first")
    return float(value_range[0]), float(value_range[1])


def check_finite(values: np.ndarray) -> None:
    require(np.isfinite(values).all(), "the input holds NaN or infinite values; replace them")


def extremes(signals: Any) -> Range:
    """The least and greatest value (or magnitude), read a part at a time."""
    low, high = np.inf, -np.inf
    for start in range(0, len(signals), 256):
        part = np.asarray(signals[start : start + 256])
        check_finite(part)
        part = np.abs(part) if part.dtype.kind == "c" else part
        low, high = min(low, float(part.min())), max(high, float(part.max()))
    return low, high


def training_range(signals: Any, given: Sequence[float] | None) -> Range:
    """What a new prior maps onto [-1, 1]: the usual range that the data fills, or its own."""
    low, high = extremes(signals)
    if given is not None:
        return checked_range(given)
    require(low < high, f"every value in the data is {low:g}; there is nothing to learn")
    if signals.dtype.kind == "c":
        return 0.0, high
    for start, end in [*CONVENTIONS, (0.0, 65535.0)]:
        if start <= low and high <= end and high - low > (end - start) / 2:
            return start, end
    return low, high
