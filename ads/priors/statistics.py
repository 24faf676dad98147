"""The second-order statistics that every prior carries."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage


@dataclass(frozen=True)
class Statistics:
    """The stationary Gaussian nearest to the data, and the data's variance at each pixel.

    mean, variance, spectrum: (H, W, C). The spectrum is the power of the orthonormal FFT of
    `(x - mean) @ colours`, where the orthogonal (C, C) `colours` decorrelates the channels.
    """

    mean: np.ndarray
    variance: np.ndarray
    spectrum: np.ndarray
    colours: np.ndarray

    @classmethod
    def of(cls, signals: np.ndarray, is_complex: bool = False) -> "Statistics":
        """From (N, H, W, C) signals. Real and imaginary parts share one spectrum."""
        mean = signals.mean(0, dtype=np.float64).astype(np.float32)
        if is_complex:
            mean[:] = 0  # a phase offset is arbitrary
        centred = signals - mean
        flat = centred.reshape(-1, centred.shape[-1])
        colours = np.eye(flat.shape[1]) if is_complex else np.linalg.eigh(flat.T @ flat)[1]
        colours = colours.astype(np.float32)
        power = np.mean(np.abs(fft.fft2(centred @ colours, axes=(1, 2), norm="ortho")) ** 2, 0)
        if is_complex:
            power[:] = power.mean(-1, keepdims=True)
        return cls(mean, np.mean(centred**2, 0), power.astype(np.float32) + 1e-9, colours)

    @classmethod
    def white(cls, shape: tuple[int, ...], spread: float = 0.5) -> "Statistics":
        power = np.full(shape, spread**2, np.float32)
        return cls(0 * power, power, power, np.eye(shape[-1], dtype=np.float32))

    @property
    def spread(self) -> float:
        return float(np.sqrt(self.spectrum.mean()))

    def resized(self, shape: tuple[int, int]) -> "Statistics":
        """For a larger or smaller field of the same kind of pixels."""
        if shape == self.mean.shape[:2]:
            return self
        sides = zip(shape, self.mean.shape, strict=False)
        where = np.meshgrid(*(fft.fftfreq(new) * old for new, old in sides), indexing="ij")
        planes = np.moveaxis(np.log(self.spectrum), -1, 0)
        logs = [ndimage.map_coordinates(p, where, order=1, mode="grid-wrap") for p in planes]
        spectrum = np.exp(np.stack(logs, -1))
        flat = np.ones_like(spectrum)
        mean, variance = (flat * a.mean((0, 1)) for a in (self.mean, self.variance))
        return Statistics(mean, variance, spectrum, self.colours)
