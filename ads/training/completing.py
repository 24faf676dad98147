"""What the picture network is taught: mostly acquisitions that it steers itself."""

from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from ads.networks.picture import PLANE, Completion, PictureUNet, error_removed, ring_sums
from ads.ops.backend import Tensor, reshape
from ads.ops.filters import blurred, peaks_of_gaps
from ads.ops.halton import halton_cells
from ads.ops.random import Draws
from ads.training.augment import crop, turn

# An acquisition waits so many steps for its next round, so that successive batches differ.
WAIT = 12
# The cells of random masks; 0 is the whole side.
CELLS = np.array([(1, 1)] * 5 + [(0, 1), (1, 0), (0, 1), (1, 0), (2, 2), (4, 4), (8, 8)], np.int32)
# In [-1, 1], errors of less variance than this are all as good.
NEGLIGIBLE = 1e-4


class Scans(NamedTuple):
    """(N, H, W) each: the picture, what the instrument would report, its deviation, the mask."""

    clean: Tensor
    values: Tensor
    noise: Tensor
    mask: Tensor


class Completing:
    """Two thirds of a batch are acquisitions under way, which each step takes a round further.

    So the network learns the very masks that it will meet. The rest have masks made blindly.
    """

    def __init__(self, network: PictureUNet, batch: int, side: int) -> None:
        self.network, self.side, self.steered = network, side, max(2 * batch // 3, 1)
        finished = np.ones((4, WAIT * self.steered, side, side), np.float32)
        self.waiting = keras.Variable(finished, dtype="float32", trainable=False)
        order = halton_cells(np.ones((2 * side, 2 * side), bool), side**2)
        ranks = np.ones(4 * side**2, np.float32)
        ranks[order] = np.arange(len(order)) / len(ranks)
        self.halton = ranks.reshape(1, 2 * side, 2 * side)

    def loss(self, pictures: Tensor, draws: Draws) -> Tensor:
        clean = varied(crop(pictures, (self.side, self.side), draws), draws)
        count, waiting = self.steered, self.waiting.value
        mask = ops.concatenate([self._opening(draws), _blind(clean[count:], draws)])
        new = ops.stack([clean, *_reported(clean, mask, draws), mask])
        share = ops.mean(waiting[3, :count], PLANE, keepdims=True)
        over = share > draws.log_uniform(share.shape, 0.1, 0.9)
        steered = ops.where(over, new[:, :count], waiting[:, :count])
        scans = Scans(*ops.unstack(ops.concatenate([steered, new[:, count:]], 1)))
        completion = self.network.call(scans.values, scans.mask, scans.noise)
        own = Completion(*(ops.stop_gradient(part[:count]) for part in completion))
        further = _grown(steered[3], error_removed(own), draws)
        steered = ops.concatenate([steered[:3], further[None]])
        self.waiting.assign(ops.concatenate([waiting[:, count:], steered], 1))
        return _cost(completion, scans.clean)

    def _opening(self, draws: Draws) -> Tensor:
        ranks = ops.broadcast_to(self.halton, (self.steered, *self.halton.shape[1:]))
        share = draws.log_uniform((self.steered, 1, 1), 0.01, 0.12)
        return ops.cast(crop(ranks, (self.side, self.side), draws) < share, "float32")


def _cost(completion: Completion, clean: Tensor) -> Tensor:
    error, fixed = completion.mean - clean, ops.stop_gradient
    stated, seen = fixed(completion.variance), fixed(error)
    # Each picture counts by about its own error, as in a mean of PSNRs.
    usual = ops.mean(stated + 0.1 * seen**2, PLANE, keepdims=True) + NEGLIGIBLE
    weight = (usual / 0.01) ** 0.25
    # The Gaussian likelihood, weighted as Seitzer et al. (2022) do, and with surprises capped.
    ratio = (seen**2 + 1e-7) / (completion.variance + 1e-7)
    attention = ops.sqrt(stated / usual) * ops.minimum(300 / fixed(ratio), 1)
    doubt = attention * (ratio - ops.log(ratio) - 1)
    # Each ring's error is regressed on the error at its centre.
    around = ring_sums(ops.sqrt(stated) * seen) / (ops.abs(ring_sums(stated)) + 1e-7)
    centre = ops.clip(seen * ops.rsqrt(stated + 1e-7), -4, 4)[..., None]
    missed = (ops.clip(around, -4, 4) - completion.correlations * centre) ** 2
    return weight * (error**2 / usual + 0.1 * doubt + 0.3 * attention * ops.sum(missed, -1))


def _grown(mask: Tensor, scores: Tensor, draws: Draws) -> Tensor:
    """After one more round."""
    count, side = mask.shape[:2]
    scores = (1 - mask) * (scores + 1e-12) * draws.uniform(mask.shape, 0.98, 1)
    ranked = reshape(ops.where(peaks_of_gaps(scores, mask), scores, 0.0), (count, -1))
    wanted = ops.sum(mask, PLANE) * draws.log_uniform((count,), 0.12, 0.6)
    last = ops.cast(ops.minimum(wanted, side**2 // 8), "int32")[:, None]
    least = ops.take_along_axis(ops.top_k(ranked, side**2 // 8 + 1)[0], last, 1)
    return ops.maximum(mask, reshape(ops.cast(ranked > least, "float32"), mask.shape))


def _blind(pictures: Tensor, draws: Draws) -> Tensor:
    """Random pixels, lines or boxes; lattices; or everything, to be denoised."""
    count, side = pictures.shape[:2]
    each, places = (count, 1), ops.arange(side, dtype="int32")
    sizes = ops.take(np.where(CELLS, CELLS, side), draws.integers((count,), len(CELLS)), 0)
    odds, lattice, square = draws.uniform(pictures.shape), [], 2 + draws.integers(each, 4)
    for axis in (0, 1):
        cell = (places + draws.integers(each, 8)) % side // sizes[:, axis, None]
        odds = ops.swapaxes(ops.take_along_axis(odds, cell[..., None], 1), 1, 2)
        period = ops.where(draws.uniform(each) < 0.3, 1, square)
        lattice.append(ops.cast((places + draws.integers(each, 6)) % period == 0, "float32"))
    least = ops.where(ops.max(sizes, 1) > 1, 0.08, 0.02)[:, None, None]
    share = least * (0.7 / least) ** draws.uniform((count, 1, 1))
    kind = draws.uniform((count, 1, 1))
    mask = ops.cast(odds <= ops.maximum(share, ops.min(odds, PLANE, keepdims=True)), "float32")
    mask = ops.where(kind < 0.12, lattice[0][:, :, None] * lattice[1][:, None], mask)
    return ops.where(kind > 0.85, 1.0, mask)


def _reported(clean: Tensor, mask: Tensor, draws: Draws) -> tuple[Tensor, Tensor]:
    """Values with white or shot noise or none, and their deviations as an instrument gives them."""
    each, spread = (clean.shape[0], 1, 1), ops.std(clean, PLANE, keepdims=True) + 0.01
    dense = ops.min(mask, PLANE, keepdims=True)
    size = draws.log_uniform(each, 0.03, 1) * (1 + 3 * dense * draws.uniform(each))
    size = spread * size * ops.maximum(draws.chance(each, 0.2), dense)
    shot = draws.chance(each, 0.4)

    def deviation(values: Tensor) -> Tensor:
        counts = ops.relu(values - ops.min(clean, PLANE, keepdims=True)) / (2 * spread)
        return size * ops.sqrt(1 + shot * (counts - 0.9))

    values = clean + deviation(clean) * draws.normal(clean.shape)
    return values, deviation(values)


def varied(pictures: Tensor, draws: Draws) -> Tensor:
    """(N, H, W, 1) squares as (N, H, W), under other optics, tones, grain and converters."""
    planes = turn(pictures, draws)[..., 0]
    each, places = (planes.shape[0], 1, 1), ops.arange(planes.shape[1], dtype="float32")
    zoom = draws.log_uniform(each, 1, 3.5) ** draws.chance(each, 0.3)
    lags = ops.abs(places[:, None] / zoom - places)
    # Keys's cubic, which at a zoom of 1 changes nothing.
    inner, outer = 1.5 * lags**3 - 2.5 * lags**2 + 1, 0.5 * (1 - lags) * ops.relu(2 - lags) ** 2
    weights = ops.where(lags < 1, inner, outer)
    weights = weights / ops.sum(weights, -1, keepdims=True)
    grey = ops.clip((weights @ planes @ ops.swapaxes(weights, 1, 2) + 1) / 2, 0, 1)
    grey = ops.abs(draws.chance(each, 0.3) - grey ** draws.log_uniform(each, 0.7, 1.5))

    white = draws.normal(grey.shape)
    grain = ops.where(draws.uniform(each) < 0.35, blurred(white, (0.65, 0.65)) / 1.2, white)
    size = draws.chance(each, 0.3) * draws.log_uniform(each, 0.003, 0.06)
    grey = grey + size * grain * ops.sqrt(1 + draws.chance(each) * (2 * grey - 0.9))
    gain, middle = 1 + draws.chance(each, 0.2) * draws.uniform(each, 0, 1.5), draws.uniform(each)
    grey = ops.clip(middle + gain * (grey - middle), 0, 1)
    return 2 * ops.where(draws.uniform(each) < 0.6, ops.round(255 * grey) / 255, grey) - 1
