"""A Gaussian mixture: a prior that fits in seconds, and whose denoiser and posterior are exact."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy import linalg, special

from ads.errors import require
from ads.ops.backend import Tensor
from ads.ops.linear import inverse_and_log_det
from ads.priors.base import Prior

PARTS = ("log_weights", "means", "factors", "remainders")


@dataclass(eq=False, kw_only=True)
class MixturePrior(Prior):
    """K components N(mean, F F' + diag(remainder)) over the D values of a signal.

    log_weights: (K,). means, remainders: (K, D). factors: (K, D, R).
    """

    log_weights: np.ndarray
    means: np.ndarray
    factors: np.ndarray
    remainders: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], **described: Any) -> "MixturePrior":
        require(set(arrays) == set(PARTS), "the mixture's arrays are missing or surplus")
        described.update({name: arrays[name].astype(np.float32) for name in PARTS})
        prior = cls(**described)
        size = (len(prior.log_weights), prior.statistics.mean.size)
        shapes = {prior.means.shape, prior.remainders.shape, prior.factors.shape[:-1]}
        require(shapes == {size} and prior.remainders.min() > 0, "the mixture's arrays disagree")
        return prior

    @cached_property
    def variables(self) -> list[Any]:
        return [
            keras.Variable(getattr(self, name), dtype="float32", trainable=False) for name in PARTS
        ]

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        """Each component's Wiener filter, by Woodbury's identity, weighted by its evidence."""
        log_weights, means, factors, remainders = map(ops.convert_to_tensor, self.variables)
        u, precision = ops.reshape(noisy, (noisy.shape[0], -1)), 1 / (remainders + level**2)
        scaled = factors * precision[..., None]
        core = ops.eye(factors.shape[-1]) + ops.einsum("kdr,kds->krs", factors, scaled)
        inverse, log_det = inverse_and_log_det(core)
        loads = ops.einsum("nd,kdr->nkr", u, scaled) - ops.einsum("kd,kdr->kr", means, scaled)
        solved = ops.einsum("nkr,krs->nks", loads, inverse)
        distance = ops.sum((u[:, None] - means) ** 2 * precision, -1) - ops.sum(loads * solved, -1)
        odds = log_weights - (log_det - ops.sum(ops.log(precision), -1) + distance) / 2
        share = ops.softmax(odds) if odds.shape[1] > 1 else ops.ones_like(odds)  # Keras would warn
        score = ops.matmul(share, means * precision) - u * ops.matmul(share, precision)
        score = score + ops.einsum("nkr,kdr->nd", share[..., None] * solved, scaled)
        return noisy + level**2 * ops.reshape(score, noisy.shape)

    def posterior(
        self, signal: np.ndarray, mask: np.ndarray, noise: float = 1e-3
    ) -> tuple[np.ndarray, np.ndarray]:
        """The exact mean and variance, given the (H, W, C) `signal` under the (H, W) mask."""
        seen = np.broadcast_to(mask[..., None], self.shape).ravel()
        y, evidence, firsts, seconds = signal.ravel()[seen].astype(np.float64), [], [], []
        for mean, factor, remainder in zip(self.means, self.factors, self.remainders, strict=True):
            cross = (factor @ factor[seen].T).astype(np.float64)
            cross[seen, np.arange(len(y))] += remainder[seen]
            root = linalg.cholesky(cross[seen] + noise**2 * np.eye(len(y)), lower=True)
            white, gain = (
                linalg.solve_triangular(root, a, lower=True) for a in (y - mean[seen], cross.T)
            )
            evidence.append(-white @ white / 2 - np.log(np.diag(root)).sum())
            firsts.append(mean + white @ gain)
            seconds.append((factor**2).sum(1) + remainder - (gain**2).sum(0) + firsts[-1] ** 2)
        share = special.softmax(self.log_weights + evidence)
        first, second = share @ firsts, share @ seconds
        return first.reshape(self.shape), np.maximum(second - first**2, 0).reshape(self.shape)

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {name: getattr(self, name) for name in PARTS}
        return {"kind": "mixture", "channels": self.shape[2]}, arrays
