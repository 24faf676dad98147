"""Fitting the mixture prior: k-means, then principal directions in each cluster."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from ads.errors import require

FLOOR = 1e-4
MOST_FACTOR_VALUES = 2**27


def fit_mixture(
    signals: np.ndarray, clusters: int, rank: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The arrays of a `MixturePrior`, from (N, H, W, C) signals."""
    flat = signals.reshape(len(signals), -1)
    clusters, rank = max(min(clusters, len(flat) // 20), 1), min(rank, flat.shape[1])
    require(
        clusters * rank * flat.shape[1] <= MOST_FACTOR_VALUES,
        "the mixture would be too large; lower size, clusters or rank, or train a network",
    )
    with warnings.catch_warnings(action="ignore"):  # an empty cluster is simply dropped
        _, labels = kmeans2(
            flat, flat[rng.choice(len(flat), clusters, replace=False)], minit="matrix"
        )
    members = [flat[labels == label] for label in np.unique(labels)]
    means, factors, remainders = zip(*(_component(m, rank) for m in members), strict=True)
    return {
        "log_weights": np.log([len(m) / len(flat) for m in members]),
        "means": np.stack(means),
        "factors": np.stack(factors).astype(np.float16),
        "remainders": np.stack(remainders),
    }


def _component(members: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean = members.mean(0)
    centred = (members - mean) / np.float32(np.sqrt(len(members)))
    # Keeping at most half the directions leaves a remainder that speaks for unseen signals.
    kept = min(rank, len(members) // 2)
    if len(members) < members.shape[1]:
        factor = centred.T @ np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, :kept]
    else:
        power, directions = np.linalg.eigh(centred.T @ centred)
        factor = (directions * np.sqrt(np.maximum(power, 0)))[:, ::-1][:, :kept]
    remainder = np.maximum((centred**2).sum(0) - (factor**2).sum(1), 0) + FLOOR
    return mean, np.pad(factor, [(0, 0), (0, rank - kept)]), remainder
