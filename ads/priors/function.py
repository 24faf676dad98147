"""Priors that are a formula."""

from collections.abc import Callable
from dataclasses import dataclass

from keras import ops

from ads.ops.backend import Tensor
from ads.ops.fourier import stationary_filter
from ads.priors.base import Prior


@dataclass(eq=False, kw_only=True)
class FunctionPrior(Prior):
    function: Callable[[Tensor, Tensor], Tensor]

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        return self.function(noisy, level)


@dataclass(eq=False, kw_only=True)
class GaussianPrior(Prior):
    """The stationary Gaussian of `statistics`, whose denoiser is the Wiener filter."""

    @property
    def bounded(self) -> bool:
        return False

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        mean, spectrum = map(
            ops.convert_to_tensor, (self.statistics.mean, self.statistics.spectrum)
        )
        gain = spectrum / (spectrum + level**2)
        return mean + stationary_filter(noisy - mean, gain, self.statistics.colours)
