"""Single-coil k-space."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import ops

from ads.ops.backend import Tensor
from ads.ops.fourier import centred_fft2, to_image, to_kspace
from ads.ops.linear import Operator
from ads.ops.units import ComplexUnits, Range, brightness, turned_scale
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sensing.mri.calibration import estimate_noise
from ads.sensing.sensor import Calibration, Measured, Sensor

PLANE = (1, 2)
CENTRE_FRACTION = 0.08
PRESETS: dict[str, dict[str, Any]] = {
    # Undoing aliasing takes many small steps.
    "fast": {"steps": 64, "iterations": 4, "smoothing": 0.0, "damping": 2.0},
    # Section 5.3 of the paper.
    "paper": {
        "steps": 10_000,
        "window": (0.005, 0.25),
        "weight": 0.85,
        "policy_sigma": 50,
        "project": True,
    },
}


@dataclass(frozen=True)
class KSpace(Sensor):
    """Its centre is in the middle of the plane."""

    unitary = True
    kind = "kspace"

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        return centred_fft2(x)

    def adjoint(self, y: Tensor, maps: Tensor = None) -> Tensor:
        return centred_fft2(y, inverse=True)

    def linearised(self, x: Tensor, maps: Tensor) -> tuple[Tensor, Operator, Operator]:
        return (
            self.forward(x, maps),
            lambda v: self.forward(v, maps),
            lambda y: self.adjoint(y, maps),
        )

    def stationary_correction(
        self,
        x: Tensor,
        measured: Measured,
        spectrum: Tensor,
        colours: Tensor,
        slack: Tensor,
        iterations: int,
    ) -> Tensor:
        """A stationary covariance is diagonal in k-space, so nothing needs solving."""
        power = ops.roll(spectrum, [side // 2 for side in self.cells.shape], axis=(0, 1))
        gain = measured.mask * power / (power + slack)
        return self.adjoint(gain * (measured.values - self.forward(x)))

    def magnitudes(self, x: Tensor, measured: Measured) -> tuple[Tensor, Tensor]:
        """The root sum of squares of the coil images that a full scan would have given.

        Measured samples are put back, and the others add the noise that they would have held.
        Whoever states the noise is after the clean image, so then they add none.
        """
        kspace = self.forward(x, measured.maps)
        kspace = kspace + measured.exact * (measured.values - kspace)
        unmeasured = 1 - ops.mean(measured.mask, (2, 3), keepdims=True)
        unseen = unmeasured * measured.floor**2 * ops.cast(measured.noise == 0, "float32")
        power = centred_fft2(kspace, inverse=True) ** 2 + unseen
        return ops.sqrt(ops.sum(power, -1, keepdims=True)), unseen

    def simulate(self, signals: np.ndarray) -> np.ndarray:
        return to_kspace(signals.astype(np.complex64), PLANE)

    def target(self, signals: np.ndarray, reported: np.ndarray) -> np.ndarray:
        return np.hypot.reduce(np.abs(to_image(reported, PLANE)), -1, keepdims=True)

    def calibrate(
        self, values: np.ndarray, mask: np.ndarray, prior: Prior, value_range: Range
    ) -> Calibration:
        """Scanners have no units: bring the zero-filled image to the prior's brightness."""
        values = values.astype(np.complex128)
        power = np.fft.fftshift(prior.statistics.resized(self.cells.shape).spectrum[..., 0])
        captured = np.sum(mask * power, PLANE) / power.sum()
        seen = np.array([brightness(np.linalg.norm(to_image(k, (0, 1)), axis=-1)) for k in values])
        scale = turned_scale(seen / np.sqrt(captured) / prior.calibration["brightness"], values)
        noise = np.array([estimate_noise(*pair) for pair in zip(values / scale, mask, strict=True)])
        return Calibration(ComplexUnits(0.0, scale), None, np.sqrt(0.5) * noise)

    def signal_shape(self, prior: Prior) -> tuple[int, int]:
        return self.cells.shape

    def channels(self, shape: tuple[int, ...]) -> int:
        return 2

    def opening(self, budget: int, free: np.ndarray, least: bool = False) -> np.ndarray:
        central = self.cells.central_first(free)
        if least:
            return central[1:2]  # just below the centre: the paper's line 63
        return central[: max(min(budget // 4, round(CENTRE_FRACTION * len(free))), 1)]

    def preset(self, name: str) -> dict[str, Any]:
        return PRESETS[name]

    def data_variance(self, statistics: Statistics) -> np.ndarray:
        return self.cells.total(np.fft.fftshift(statistics.spectrum.sum(-1)))

    def resolved_modes(self, statistics: Statistics, budget: int) -> float:
        return budget / self.cells.count * statistics.spectrum.size
