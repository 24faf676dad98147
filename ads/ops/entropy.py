"""The entropy of a Gaussian mixture with one component a particle."""

from keras import ops

from ads.ops.backend import Tensor


def pairwise_distances(predictions: Tensor) -> Tensor:
    """(B, P, N, D) predictions of N candidates to their (B, P, P, N) squared distances."""
    if predictions.shape[-1] <= 4:
        return ops.sum((predictions[:, :, None] - predictions[:, None]) ** 2, -1)
    # Large candidates go through the Gram matrix, which needs no P x P x D array.
    centred = predictions - ops.mean(predictions, 1, keepdims=True)
    energy, gram = ops.sum(centred**2, -1), ops.einsum("bind,bjnd->bijn", centred, centred)
    others = 1 - ops.eye(predictions.shape[1])[..., None]  # rounding must not part i from itself
    return others * ops.maximum(energy[:, :, None] + energy[:, None] - 2 * gram, 0)


def gmm_entropy(distances: Tensor, sigma: Tensor) -> Tensor:
    """mean_i log mean_j exp(d_ij^2 / 2 sigma^2): the paper's equation 10, less constants.

    distances: (B, P, P, N), squared. Returns (B, N).
    """
    return ops.mean(_log_mean_exp(distances / (2 * sigma**2)), 1)


def mixture_entropy(distances: Tensor, sigma: Tensor) -> Tensor:
    """-mean_i log mean_j exp(-d_ij^2 / 2 sigma^2), with the signs of Hershey and Olsen (2007)."""
    return -ops.mean(_log_mean_exp(-distances / (2 * sigma**2)), 1)


def _log_mean_exp(z: Tensor) -> Tensor:
    # The shift stops overflow; expm1 and log1p keep tiny exponents from drowning in the 1.
    top = ops.max(z, 2)
    return top + ops.log1p(ops.mean(ops.expm1(z - top[:, :, None]), 2))
