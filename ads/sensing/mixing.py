"""A sensor that sees a signal and structured noise only together."""

from collections.abc import Callable
from dataclasses import dataclass

from keras import ops

from ads.ops.backend import Tensor, vjp
from ads.ops.linear import Operator
from ads.ops.units import Units
from ads.priors.base import Prior
from ads.sensing.sensor import Measured, Sensor

Mix = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Mixing(Sensor):
    """Reads `mix(signal, noise)` from a `JointPrior`'s channels, in the signal prior's [-1, 1].

    `mix` works value by value, in the data's `units` of the two; None is their sum.
    """

    units: tuple[Units, Units]
    mix: Mix | None = None

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        parts = zip(self.units, ops.split(x, 2, axis=-1), strict=True)
        mixed = (self.mix or ops.add)(*(units.offset + units.scale * part for units, part in parts))
        return (mixed - self.units[0].offset) / self.units[0].scale

    def linearised(self, x: Tensor, maps: Tensor) -> tuple[Tensor, Operator, Operator]:
        y, pullback = vjp(self.forward, x)
        slopes = pullback(ops.ones_like(y))
        return (
            y,
            lambda direction: ops.add(*ops.split(slopes * direction, 2, axis=-1)),
            lambda residual: slopes * ops.concatenate([residual, residual], -1),
        )

    def project(self, x: Tensor, measured: Measured) -> Tensor:
        """The least change that fits noiseless measurements, as far as the mix is linear."""
        predicted, linear, adjoint = self.linearised(x, None)
        steepness = linear(adjoint(ops.ones_like(predicted))) + 1e-6
        return x + adjoint(measured.exact * (measured.values - predicted) / steepness)

    def signal_shape(self, prior: Prior) -> tuple[int, int]:
        return self.cells.shape
