"""Two independent priors as one, so that one reverse process runs both chains."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from keras import ops
from scipy.linalg import block_diag

from ads.errors import require
from ads.ops.backend import Tensor
from ads.priors.base import Prior
from ads.priors.statistics import Statistics


@dataclass(eq=False, kw_only=True)
class JointPrior(Prior):
    """p(x) p(n), on the signal's channels followed by the noise's."""

    signal: Prior
    noise: Prior

    @staticmethod
    @lru_cache(16)
    def of(signal: Prior, noise: Prior, plane: tuple[int, int]) -> "JointPrior":
        """The same object for the same arguments, so that its programs compile once."""
        pair = signal, noise
        require(
            signal.shape[2] == noise.shape[2] and signal.is_complex == noise.is_complex,
            f"the priors {signal.name} and {noise.name} differ in their channels",
        )
        for prior in pair:
            require(
                prior.any_size or prior.shape[:2] == plane,
                f"the prior {prior.name} works only at {prior.shape[0]}x{prior.shape[1]}",
            )
        a, b = (vars(prior.statistics.resized(plane)) for prior in pair)
        joined = {name: np.concatenate([a[name], b[name]], -1) for name in a}
        return JointPrior(
            statistics=Statistics(**joined | {"colours": block_diag(a["colours"], b["colours"])}),
            levels=(max(p.levels[0] for p in pair), min(p.levels[1] for p in pair)),
            signal=signal,
            noise=noise,
        )

    @property
    def bounded(self) -> bool:
        return self.signal.bounded and self.noise.bounded

    @property
    def variables(self) -> list[Any]:
        return [*self.signal.variables, *self.noise.variables]

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        x, n = ops.split(noisy, 2, axis=-1)
        return ops.concatenate([self.signal.denoise(x, level), self.noise.denoise(n, level)], -1)
