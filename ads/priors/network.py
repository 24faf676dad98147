"""A prior that is a trained network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import ops

from ads.networks import CompactUNet, Network
from ads.ops.backend import Tensor, reshape
from ads.priors.base import Prior


@dataclass(eq=False, kw_only=True)
class NetworkPrior(Prior):
    network: Network

    @property
    def variables(self) -> list[Any]:
        return self.network.weights

    @property
    def conditional(self) -> bool:
        return self.network.conditional

    @property
    def any_size(self) -> bool:
        return True

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        return self.estimate(noisy, level, None, None)[0]

    def estimate(
        self, noisy: Tensor, level: Tensor, values: Tensor, trust: Tensor
    ) -> tuple[Tensor, Tensor]:
        mean, variance = self.network.call(noisy, reshape(level, (-1, 1, 1, 1)), values, trust)
        # The compact network is trained to overshoot saturated pixels freely.
        overshoots = isinstance(self.network, CompactUNet) and self.bounded
        return (ops.clip(mean, -1, 1) if overshoots else mean), variance

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return self.network.settings(), self.network.arrays()
