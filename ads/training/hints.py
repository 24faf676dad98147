"""Masks of measured pixels, for teaching a conditional network."""

from collections.abc import Sequence

import numpy as np

from ads.sensing.cells import Cells

ROUNDS = 4


def draw_masks(
    images: np.ndarray, kinds: Sequence[str], variance: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(N, H, W, 1) masks that gather where measured values disagree, as a policy's do.

    Each round reads only what earlier rounds measured. A mask that knew more would teach the
    network to read the image from the mask.
    """
    grey, masks = images.mean(-1), np.zeros(images.shape[:3], np.float32)
    drawn = rng.choice(kinds, len(images))
    for kind in sorted(set(drawn) - {"none"}):
        which = drawn == kind
        cells = Cells.named(kind, grey.shape[1:])
        masks[which] = _grow(grey[which], cells, variance, rng)
    return masks[..., None]


def _grow(
    grey: np.ndarray, cells: Cells, variance: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    count = (len(grey), 1)
    sparsest = min(max(0.006, 1.5 / cells.count), 0.5)
    density = np.exp(rng.uniform(np.log(sparsest), np.log(0.6), count))
    focus = rng.choice([0, 1, 2], count, p=[0.15, 0.4, 0.45])
    reach = 0.7 / np.sqrt(density[..., None]).astype(np.float32)
    rows, columns = (
        np.exp(-0.5 * (np.subtract.outer(i, i) / reach) ** 2)
        for i in (np.arange(side, dtype=np.float32) for side in cells.shape)
    )
    taken = np.zeros((len(grey), cells.count), bool)
    for _ in range(ROUNDS):
        mask = cells.spread(taken).astype(np.float32)
        weight, first, second = rows @ np.stack([mask, mask * grey, mask * grey**2]) @ columns
        scatter = np.maximum(second - first**2 / (weight + 1e-6), 0)
        doubt = (scatter + 0.1 * variance) / (weight + 0.1) + 1e-3 * variance.mean() + 1e-9
        odds = cells.mean(doubt) ** focus * ~taken + 1e-20
        taken |= rng.random(taken.shape) < density / ROUNDS * odds / odds.mean(1, keepdims=True)
    return cells.spread(taken)
