"""K-space through several receivers."""

from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np
from keras import ops

from ads.errors import require
from ads.ops.backend import Tensor
from ads.ops.fourier import centred_fft2, multiply
from ads.ops.linear import Operator
from ads.ops.units import ComplexUnits, Range, as_pairs, brightness
from ads.priors.base import Prior
from ads.sensing.mri.calibration import estimate_maps
from ads.sensing.mri.kspace import KSpace
from ads.sensing.sensor import Calibration, Measured, Sensor

CALIBRATION_LINES = 24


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

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        return centred_fft2(multiply(x, maps))

    def adjoint(self, y: Tensor, maps: Tensor = None) -> Tensor:
        images = multiply(centred_fft2(y, inverse=True), maps, conjugate=True)
        return ops.stack([ops.sum(images[..., 0::2], -1), ops.sum(images[..., 1::2], -1)], -1)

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
        return Calibration(ComplexUnits(0.0, units.scale, gain), given, noise)

    def channels(self, shape: tuple[int, ...]) -> int:
        return 2 * self.coils

    def restricted_to(self, available: np.ndarray) -> Sensor:
        whole = self.cells.grid[0] == 1 and bool((available == available[0]).all())
        return replace(self, whole_columns=whole)

    def opening(self, budget: int, free: np.ndarray, least: bool = False) -> np.ndarray:
        if self.maps is not None:
            return super().opening(budget, free)
        most = CALIBRATION_LINES ** (1 if self.cells.kind == "lines" else 2)
        return self.cells.central_first(free)[: min(budget // 4 + 2, budget, most)]

    def options(self) -> dict[str, Any]:
        maps = None if self.maps is None else np.moveaxis(self.maps, -1, 0)
        return {"coils": self.coils, "coil_maps": maps}
