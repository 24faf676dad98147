"""MRI: measuring the Fourier transform of a complex image, through one coil or many."""

from dataclasses import dataclass, field, replace
from math import prod

import numpy as np
from keras import ops

from ads.errors import require
from ads.ops.backend import Tensor
from ads.ops.fourier import centred_fft2, multiply, to_image, to_kspace
from ads.ops.linear import Operator
from ads.ops.units import Range, Units, as_pairs, brightness
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sensing.coils import estimate_maps, estimate_noise
from ads.sensing.sensor import Calibration, Measured, Sensor

PLANE = (1, 2)
CENTRE_FRACTION = 0.08


@dataclass(frozen=True)
class KSpace(Sensor):
    """Single-coil k-space, with its centre in the middle of the plane."""

    unitary = True
    is_complex = True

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
        colours: np.ndarray,
        noise_variance: Tensor,
        iterations: int,
    ) -> Tensor:
        """A stationary covariance is diagonal in k-space, so nothing needs solving."""
        power = ops.roll(spectrum, [side // 2 for side in self.cells.shape], axis=(0, 1))
        gain = measured.mask * power / (power + noise_variance)
        return self.adjoint(gain * (measured.values - self.forward(x)))

    def magnitudes(self, x: Tensor, measured: Measured) -> Tensor:
        """The root sum of squares of the coil images that a full scan would have given.

        Measured samples are put back, and the others add the noise that they would have held.
        """
        kspace = self.forward(x, measured.maps)
        kspace = kspace + measured.exact * (measured.values - kspace)
        return ops.sqrt(
            ops.sum(centred_fft2(kspace, inverse=True) ** 2 + measured.unseen_variance, -1)
        )

    def signal_shape(self, prior: Prior) -> tuple[int, int]:
        return self.cells.shape

    def channels(self, shape: tuple[int, ...]) -> int:
        return 1

    def simulate(self, signals: np.ndarray) -> np.ndarray:
        return to_kspace(signals.astype(np.complex64), PLANE)

    def calibrate(
        self, values: np.ndarray, mask: np.ndarray, prior: Prior, value_range: Range
    ) -> Calibration:
        """Scanners have no units: bring the zero-filled image to the prior's brightness.

        The scale is complex, so the result turns exactly with the input's phase.
        """
        values = values.astype(np.complex128)
        power = np.fft.fftshift(prior.statistics.resized(self.cells.shape).spectrum[..., 0])
        captured = np.sum(mask * power, PLANE) / power.sum()
        seen = np.array([brightness(np.linalg.norm(to_image(k, (0, 1)), axis=-1)) for k in values])
        scale = seen / np.sqrt(captured) / prior.calibration["brightness"]
        flat = values.reshape(len(values), -1)
        strongest = flat[np.arange(len(flat)), np.abs(flat).argmax(1)]
        scale = (np.maximum(scale, 1e-100) * np.exp(1j * np.angle(strongest)))[:, None, None, None]
        noise = np.array([estimate_noise(*pair) for pair in zip(values / scale, mask, strict=True)])
        return Calibration(Units(0.0, scale, is_complex=True), None, noise)

    def to_prior(self, values: np.ndarray, units: Units, prior: Prior) -> np.ndarray:
        return units.to_prior(values)

    def initial(self, budget: int) -> int:
        return max(min(budget // 4, round(CENTRE_FRACTION * self.cells.count)), 1)

    def data_variance(self, statistics: Statistics) -> np.ndarray:
        return self.cells.total(np.fft.fftshift(statistics.spectrum.sum(-1)))

    def resolved_modes(self, statistics: Statistics, budget: int) -> float:
        return budget / self.cells.count * statistics.spectrum.size


@dataclass(frozen=True)
class MultiCoil(KSpace):
    """`coils` receivers. Their `maps`, (H, W, coils), come from the centre if not given.

    `whole_columns` says that each column of the plane is measured entirely or not at all.
    """

    coils: int = 2
    maps: np.ndarray | None = field(default=None, compare=False)
    whole_columns: bool = False

    unitary = False
    stationary_correction = Sensor.stationary_correction

    def restricted_to(self, available: np.ndarray) -> Sensor:
        whole = self.cells.grid[0] == 1 and bool((available == available[0]).all())
        return replace(self, whole_columns=whole)

    def normal_operator(self, measured: Measured, linear: Operator, adjoint: Operator) -> Operator:
        """Between the maps this is a convolution, so it needs no centring.

        A transform down whole columns would only be undone, and is left out.
        """
        maps = ops.moveaxis(measured.maps, -1, 2)
        c, d = maps[:, :, 0::2], maps[:, :, 1::2]
        mask = ops.roll(measured.mask, [-(side // 2) for side in self.cells.shape], axis=(2, 3))
        mask = mask[:, :, None, :, :, 0]
        transform, size = ops.fft2, prod(self.cells.shape)
        if self.whole_columns:
            transform, size = ops.fft, self.cells.shape[1]

        def apply(x: Tensor) -> Tensor:
            a, b = x[:, :, None, :, :, 0], x[:, :, None, :, :, 1]
            a, b = transform((a * c - b * d, a * d + b * c))
            b, a = transform((b * mask, a * mask))  # with its parts swapped, it is the inverse
            return ops.stack([ops.sum(a * c + b * d, 2), ops.sum(b * c - a * d, 2)], -1) / size

        return apply

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        return centred_fft2(multiply(x, maps))

    def adjoint(self, y: Tensor, maps: Tensor = None) -> Tensor:
        images = multiply(centred_fft2(y, inverse=True), maps, conjugate=True)
        return ops.stack([ops.sum(images[..., 0::2], -1), ops.sum(images[..., 1::2], -1)], -1)

    def channels(self, shape: tuple[int, ...]) -> int:
        return self.coils

    def simulate(self, signals: np.ndarray) -> np.ndarray:
        require(self.maps is not None, "simulating coils from an image needs their coil_maps")
        return super().simulate(signals * self.maps)

    def calibrate(
        self, values: np.ndarray, mask: np.ndarray, prior: Prior, value_range: Range
    ) -> Calibration:
        units, _, noise = super().calibrate(values, mask, prior, value_range)
        if self.maps is None:
            maps = [estimate_maps(*pair) for pair in zip(values / units.scale, mask, strict=True)]
            return Calibration(units, as_pairs(np.stack(maps))[:, None], noise)
        # Given maps may have any gain; the image's scale takes it up.
        gain = brightness(np.linalg.norm(self.maps, axis=-1))
        given = as_pairs(np.broadcast_to(self.maps / gain, values.shape))[:, None]
        return Calibration(Units(0.0, units.scale, True, gain), given, noise)

    def initial(self, budget: int) -> int:
        if self.maps is not None:
            return super().initial(budget)
        calibration = 24 if 1 in self.cells.grid else 24**2
        return max(min(budget // 4 + 2, budget, calibration), 1)


def acquired_patterns(kspace: np.ndarray) -> list[tuple[np.ndarray | None, np.ndarray]]:
    """Group (N, H, W, coils) slices by the (H, W) samples acquired; files zero the rest."""
    groups: dict[bytes, tuple[np.ndarray, list[int]]] = {}
    for index, plane in enumerate(kspace):
        filled = (plane != 0).any(-1)
        lines = filled.any(0) & filled.any(1)[:, None]
        if not filled.any():
            lines[:] = True  # an empty slice was measured, and found empty
        elif filled.sum() < 0.9 * lines.sum():  # too many holes to be samples that rounded to zero
            lines = filled
        groups.setdefault(lines.tobytes(), (lines, []))[1].append(index)
    return [(pattern, np.array(members)) for pattern, members in groups.values()]
