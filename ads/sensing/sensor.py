"""A sensor is a transform of the signal, and the cells of its output that can be measured."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from ads.ops.backend import Tensor, reshape, to_numpy, vjp
from ads.ops.fourier import stationary_filter
from ads.ops.linear import Operator, gaussian_update
from ads.ops.program import compiled
from ads.ops.structure import Traced
from ads.ops.units import ComplexUnits, Range, Units, as_complex, as_pairs, turned_scale
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sensing.cells import Cells

EACH_INPUT = (-1, 1, 1, 1, 1)


class Measured(NamedTuple):
    """What is known of B inputs, in a prior's units. No shape changes as more is measured.

    values: (B, 1, H, W, K), zero where unmeasured. mask: (B, 1, H, W, 1). The second axis is for
    particles. noise: the deviation that the user stated, (B, 1, 1, 1, 1) or like the mask.
    floor: (B, 1, 1, 1, 1), any more that the data itself shows.
    maps: what the sensor calibrated for each input, or else ones.
    """

    values: Tensor
    mask: Tensor
    noise: Tensor
    floor: Tensor
    maps: Tensor

    @classmethod
    def of(cls, values: np.ndarray, mask: np.ndarray, noise: Any = 0.0) -> "Measured":
        """From (B, H, W, K) values under a (B, H, W) mask, with nothing calibrated."""
        mask, zeros = mask[:, None, ..., None], np.zeros((len(values), 1, 1, 1, 1), np.float32)
        noise = zeros + np.reshape(noise, EACH_INPUT).astype(np.float32)
        return cls(np.where(mask, values[:, None], 0), mask.astype("f"), noise, zeros, zeros + 1)

    @property
    def noise_variance(self) -> Tensor:
        return self.noise**2 + self.floor**2

    @property
    def exact(self) -> Tensor:
        """The mask, where the measurements have no noise."""
        return self.mask * ops.cast(self.noise == 0, "float32")


class Calibration(NamedTuple):
    """The signal's units; and in a prior's units, any (B, 1, ...) maps and (B,) noise deviation."""

    units: Units
    maps: np.ndarray | None = None
    noise: np.ndarray | float = 0.0


@dataclass(frozen=True)
class Sensor(Traced):
    """Subclass this, and give `forward`, for an instrument of your own.

    To `forward`, a complex value is two channels: its real part, then its imaginary part.
    """

    cells: Cells

    # Whether `adjoint` inverts `forward`, so that measured values can be put back exactly.
    unitary = False
    # Whether the values are the signal's own pixels.
    direct = False

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        """Signals (B, P, H, W, C) in [-1, 1] to all that could be measured, (B, P, *shape, K)."""
        raise NotImplementedError

    # On the device: what guidance rules need.

    def predict(self, x: Tensor, maps: Tensor = None) -> Tensor:
        """`forward`, with any complex tensor as pairs."""
        y = self.forward(x, maps)
        if "complex" not in keras.backend.standardize_dtype(y.dtype):
            return y
        return reshape(ops.stack([ops.real(y), ops.imag(y)], -1), (*y.shape[:-1], -1))

    def linearised(self, x: Tensor, maps: Tensor) -> tuple[Tensor, Operator, Operator]:
        """`predict(x)`, and the linear map that it is near x, with its adjoint."""
        y, adjoint = vjp(lambda x: self.predict(x, maps), x)

        def linear(direction: Tensor) -> Tensor:
            # A central difference is exact for a linear sensor, and needs no second derivative.
            size = ops.max(ops.abs(direction), (-3, -2, -1), keepdims=True) + 1e-20
            ahead, behind = (self.predict(x + h * direction / size, maps) for h in (0.02, -0.02))
            return (ahead - behind) * size / 0.04

        return y, linear, adjoint

    def correction(
        self, x: Tensor, measured: Measured, covariance: Operator, slack: Tensor, iterations: int
    ) -> Tensor:
        """C A' (A C A' + slack I)^-1 (y - A x): the move that conditions N(x, C) on y."""
        predicted, linear, adjoint = self.linearised(x, measured.maps)
        pull = adjoint(measured.mask * (measured.values - predicted))
        normal = self.normal_operator(measured, linear, adjoint)
        return gaussian_update(covariance, normal, pull, slack, iterations)

    def normal_operator(self, measured: Measured, linear: Operator, adjoint: Operator) -> Operator:
        """A'A, where A is `linear` at the measured entries."""
        return lambda direction: adjoint(measured.mask * linear(direction))

    def stationary_correction(
        self,
        x: Tensor,
        measured: Measured,
        spectrum: Tensor,
        colours: Tensor,
        slack: Tensor,
        iterations: int,
    ) -> Tensor:
        """`correction`, for the covariance that has this (H, W, C) spectrum."""
        return self.correction(
            x, measured, lambda v: stationary_filter(v, spectrum, colours), slack, iterations
        )

    def project(self, x: Tensor, measured: Measured) -> Tensor:
        """x with the values of noiseless measurements put back, where that is possible."""
        if not self.unitary:
            return x
        predicted, _, adjoint = self.linearised(x, measured.maps)
        return x + adjoint(measured.exact * (measured.values - predicted))

    def magnitudes(self, x: Tensor, measured: Measured) -> tuple[Tensor, Tensor]:
        """(B, P, H, W, 1) images of complex signals, and the variance that no sample shows."""
        return ops.sqrt(ops.sum(x**2, -1, keepdims=True)), 0 * measured.floor

    # On the host: the instrument's own units.

    def simulate(self, signals: np.ndarray) -> np.ndarray:
        """All that an instrument could report of (B, H, W, C) signals, in their units."""
        if np.iscomplexobj(signals):
            return as_complex(Sensor.simulate(self, as_pairs(signals)))
        program = compiled(type(self).predict, self)
        return to_numpy(program(signals[:, None].astype(np.float32)))[:, 0]

    def target(self, signals: np.ndarray, reported: np.ndarray) -> np.ndarray:
        """What a simulation is judged against, given all that was `reported` without noise."""
        return np.abs(signals) if np.iscomplexobj(signals) else signals

    def calibrate(
        self, values: np.ndarray, mask: np.ndarray, prior: Prior, value_range: Range
    ) -> Calibration:
        """What the opening (B, H, W, K) measurements tell of the instrument.

        A complex signal has no range, so it gets the scale at which they have the usual energy.
        """
        if prior.any_picture:
            return Calibration(Units.of_measured(values, mask))
        if not prior.is_complex:
            return Calibration(Units.of_range(value_range))
        usual = self._power(prior.statistics.resized(self.signal_shape(prior)))
        energy = np.sum(np.abs(values.astype(np.complex128)) ** 2, (1, 2, 3))
        size = np.sqrt(energy / np.sum(mask * usual, (1, 2)))
        return Calibration(ComplexUnits(0.0, turned_scale(size, values)))

    def to_prior(self, values: np.ndarray, units: Units, prior: Prior) -> np.ndarray:
        """Reported values as `forward` would give them. This one is right for a linear sensor."""
        if isinstance(units, ComplexUnits):
            return units.to_prior(values)
        values = as_pairs(values) if np.iscomplexobj(values) else values
        ones = np.ones((1, *self.signal_shape(prior), prior.shape[2]), np.float32)
        return (values - units.offset * Sensor.simulate(self, ones)) / units.scale

    # Before anything is measured: what a plan needs.

    def signal_shape(self, prior: Prior) -> tuple[int, int]:
        return vars(self).get("_plane") or prior.shape[:2]

    def channels(self, shape: tuple[int, ...]) -> int:
        """How many real channels `predict` gives for (H, W, C) signals."""
        return Sensor.simulate(self, np.zeros((1, *shape), np.float32)).shape[-1]

    def restricted_to(self, available: np.ndarray) -> "Sensor":
        """This sensor, knowing that only these (H, W) entries exist."""
        return self

    def opening(self, budget: int, free: np.ndarray, least: bool = False) -> np.ndarray:
        """The candidates to measure before any is chosen; with `least`, as few as will do."""
        return np.zeros(0, np.int64)

    def preset(self, name: str) -> dict[str, Any]:
        """The settings in which a preset differs for this sensor."""
        return {}

    def options(self) -> dict[str, Any]:
        """The keywords that, with its name, make a built-in sensor again."""
        return {}

    @property
    def kind(self) -> str:
        """Names the table that calibrates its error bars."""
        return self.cells.kind

    def data_variance(self, statistics: Statistics) -> np.ndarray:
        """Each candidate's variance over the training data."""
        return self.cells.total(self._power(statistics))

    def resolved_modes(self, statistics: Statistics, budget: int) -> float:
        """About how many of the signal's modes `budget` cells pin down."""
        return budget / self.cells.count * statistics.spectrum.size / 4

    def _power(self, statistics: Statistics) -> np.ndarray:
        """(H, W): each entry's variance, under the Gaussian that has these statistics."""
        z = np.random.default_rng(0).standard_normal((64, *statistics.mean.shape))
        waves = np.fft.fft2(z, axes=(1, 2)) * np.sqrt(statistics.spectrum)
        draws = np.fft.ifft2(waves, axes=(1, 2)).real @ statistics.colours.T
        return Sensor.simulate(self, draws).var(0).sum(-1)
