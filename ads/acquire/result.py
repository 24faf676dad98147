"""What an acquisition gives back."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from ads.errors import InputWarning, require
from ads.ops.units import Range


@dataclass(frozen=True)
class Frame:
    """One input's acquisition at a round of picks: (H, W, C) mean; (H, W) mask and scores."""

    mean: np.ndarray
    mask: np.ndarray
    scores: np.ndarray | None
    count: int


@dataclass(frozen=True, repr=False)
class Result:
    """NumPy arrays in the input's units. For a stack of inputs, each has a leading axis.

    mean, std: (H, W, C). samples: (P, H, W, C). mask: (H, W). order: (budget,) candidate numbers.
    For complex signals `magnitude` is (H, W), and `std` is its error bar.
    `target` is the simulated truth, at the result's size; `history` is of the first input.
    `widening` is the factor that the measurements' own check put on `std`, and `contradicted`
    says that they do not suit the prior.
    """

    mean: np.ndarray
    std: np.ndarray
    samples: np.ndarray
    mask: np.ndarray
    order: np.ndarray
    magnitude: np.ndarray | None = None
    target: np.ndarray | None = None
    widening: np.ndarray | None = None
    contradicted: np.ndarray | None = None
    value_range: Range | None = None
    history: Sequence[Frame] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    network_calls: int = 0
    seconds: float = 0.0
    compile_seconds: float = 0.0

    def arrays(self, samples: bool = True) -> dict[str, np.ndarray]:
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        if not samples:
            del values["samples"]
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @property
    def stacked(self) -> bool:
        return self.mask.ndim == 3

    @property
    def image(self) -> np.ndarray:
        """The real-valued reconstruction: the mean, or the magnitude as one channel."""
        return self.mean if self.magnitude is None else self.magnitude[..., None]

    @property
    def span(self) -> float | None:
        """The width of the value range, which complex signals lack."""
        return self.value_range and self.value_range[1] - self.value_range[0]

    @classmethod
    def stack(cls, results: Sequence[Self]) -> Self:
        """Single inputs' results as one. Their times add up."""
        first = results[0]
        joined: dict[str, Any] = {
            name: np.stack([getattr(r, name) for r in results]) for name in first.arrays()
        }
        for name in ("seconds", "compile_seconds"):
            joined[name] = sum(getattr(r, name) for r in results)
        return replace(first, **joined)

    def __getitem__(self, index: int) -> Self:
        require(self.stacked, "this is one input's result; only a stack's can be indexed")
        chosen: dict[str, Any] = {name: array[index, ...] for name, array in self.arrays().items()}
        return replace(self, **chosen, history=() if index else self.history)

    def interval(self, probability: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Bounds that hold the truth (its magnitude, if complex) with this probability."""
        require(0 < probability < 1, "the probability must be between 0 and 1, such as 0.9")
        reach = NormalDist().inv_cdf(0.5 + probability / 2) * self.std
        return self.image - reach, self.image + reach

    @property
    def warning(self) -> str | None:
        """What to tell the user, if the measurements contradict the prior."""
        if not (count := 0 if self.contradicted is None else self.contradicted.sum()):
            return None
        which = f" of {count} of the {len(self.mask)} inputs" if self.stacked else ""
        return (
            f"the measurements{which} contradict the prior {self.settings.get('prior')}, so its "
            "error bars were widened; use a prior that was trained on such data"
        )

    def warn_if_contradicted(self) -> None:
        if self.warning:
            warnings.warn(self.warning, InputWarning, stacklevel=3)

    def __repr__(self) -> str:
        contradicted = ", contradicts its prior" * bool(self.warning)
        return f"Result(mean={self.mean.shape}, measured={self.order.shape[-1]}{contradicted})"

    def _repr_png_(self) -> bytes:
        from ads.io.plots import as_png, overview

        return as_png(overview(self))
