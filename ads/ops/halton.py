"""Halton points on a grid: evenly spread at any count, with no period to alias with."""

import numpy as np
from scipy.stats import qmc


def halton_cells(free: np.ndarray, count: int, seed: int | np.random.Generator = 0) -> np.ndarray:
    """The numbers of the first `count` cells of a grid that the sequence finds `free`."""
    sequence, left, found = qmc.Halton(2, rng=seed), free.ravel().copy(), [np.zeros(0, np.int64)]
    while count > 0:
        points = (sequence.random(count * left.size // left.sum() + 64) * free.shape).astype(int)
        cells = np.ravel_multi_index(tuple(points.T), free.shape)
        cells = cells[np.sort(np.unique(cells, return_index=True)[1])]
        found.append(cells[left[cells]][:count])
        left[found[-1]], count = False, count - len(found[-1])
    return np.concatenate(found)
