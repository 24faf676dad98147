"""Halton points on a grid: evenly spread at any count, with no period for a picture to alias with."""

import numpy as np
from scipy.stats import qmc


def halton_cells(grid: tuple[int, int], count: int, seed: int = 0) -> np.ndarray:
    """The numbers of the first `count` cells that the sequence falls in, in that order."""
    sequence, cells = qmc.Halton(2, rng=seed), np.zeros(0, np.int64)
    while len(cells) < count:
        points = (sequence.random(max(sequence.num_generated, count + 16)) * grid).astype(int)
        cells = np.concatenate([cells, points[:, 0] * grid[1] + points[:, 1]])
        cells = cells[np.sort(np.unique(cells, return_index=True)[1])]
    return cells[:count]
