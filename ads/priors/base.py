"""What a sampler may know of a prior."""

import hashlib
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from ads.errors import InputWarning
from ads.ops.backend import Tensor, to_numpy
from ads.ops.units import Units
from ads.priors.statistics import Statistics

# A network starts as a plain shrinkage to the mean, and its rate warms up for 40 steps.
FEWEST_STEPS = 100


@dataclass(eq=False, kw_only=True)
class Prior:
    """A denoiser, with the shape, range and statistics of its signals.

    It works on signals in [-1, 1], onto which `value_range` maps the data's own units. A complex
    signal is two channels, real and imaginary, of magnitude about 1 or less, and is not bounded.
    `levels` is the span of noise levels that it can be trusted at.
    """

    statistics: Statistics
    value_range: tuple[float, float] = (-1.0, 1.0)
    data_type: str = "float32"
    is_complex: bool = False
    levels: tuple[float, float] = (0.002, 80.0)
    calibration: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    name: str = "unnamed"

    # Whether it takes pictures at their own size, with any channels, and in any units.
    any_picture = False

    @property
    def shape(self) -> tuple[int, int, int]:
        height, width, channels = self.statistics.mean.shape
        return height, width, channels

    @property
    def units(self) -> Units:
        """Those of its training data."""
        return Units.of_range(self.value_range, self.is_complex)

    @property
    def bounded(self) -> bool:
        """Whether signals never leave [-1, 1]."""
        return not self.is_complex

    @property
    def variables(self) -> list[Any]:
        """The Keras variables that `denoise` reads."""
        return []

    @property
    def conditional(self) -> bool:
        """Whether `estimate` takes measured pixels into account by itself."""
        return False

    @property
    def any_size(self) -> bool:
        """Whether `denoise` takes planes of other sizes than `shape`."""
        return False

    @property
    def diffused(self) -> "Prior":
        """The prior whose signals the particles are: this one, unless it is a latent prior."""
        return self

    @cached_property
    def fingerprint(self) -> str:
        """Tells this prior from others, so that work is never resumed with the wrong one."""
        arrays = [to_numpy(v.value) for v in self.variables] or [self.statistics.spectrum]
        return hashlib.sha256(b"".join(a.tobytes() for a in arrays)).hexdigest()[:16]

    def warn_if_untrained(self) -> None:
        """A run that was cut short still saves a prior, whose results look like any other's."""
        steps = _steps_trained(self.provenance)
        # One that was taught to sample in fewer steps began as its teacher.
        if steps < FEWEST_STEPS and "sampling_steps" not in self.calibration:
            words = f"{self.name} is all but untrained: it stopped at step {steps}; train it longer"
            warnings.warn(words, InputWarning, stacklevel=3)

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        """E[x | u] for u = x + s e. noisy: (N, H, W, C). level: a scalar tensor."""
        raise NotImplementedError

    def estimate(
        self, noisy: Tensor, level: Tensor, values: Tensor, trust: Tensor
    ) -> tuple[Tensor, Tensor]:
        """E[x | u, y] and Var[x | u, y], for a `conditional` prior.

        `trust` is s^2 / (s^2 + sigma_y^2) at measured pixels and 0 elsewhere, (N, H, W, 1).
        """
        raise NotImplementedError

    def complete(self, values: Tensor, mask: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        """E[x | y], Var[x | y] and each pixel's reach, for a prior of `any_picture`."""
        raise NotImplementedError

    def for_channels(self, count: int) -> "Prior":
        """This prior for signals of so many channels, if it takes any."""
        return self

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The settings and weights that rebuild this prior from a file."""
        raise NotImplementedError(f"a {type(self).__name__} cannot be saved; distil it first")


def _steps_trained(provenance: Any) -> float:
    """With those of any prior that it began as. Weights from elsewhere count as trained."""
    if not isinstance(provenance, dict) or not isinstance(provenance.get("steps"), int):
        return inf
    begun = "fine_tuned_from" in provenance
    return provenance["steps"] + (_steps_trained(provenance["fine_tuned_from"]) if begun else 0)
