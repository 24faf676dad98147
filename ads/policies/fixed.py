"""Policies that settle the whole mask beforehand."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ads.errors import require
from ads.ops.halton import halton_cells
from ads.policies.base import Design, FixedPolicy
from ads.sensing import Cells

FASTMRI_CENTRE = 0.08


def designed(
    rank: Callable[[Design], np.ndarray], design: Design, first: np.ndarray | None = None
) -> np.ndarray:
    """(count,): any `first` picks, then the rest by `rank`. The lower number wins a tie."""
    first = np.zeros(0, np.int64) if first is None else first
    if len(first) == design.count:
        return first
    rest = replace(design, free=design.free.copy(), count=design.count - len(first))
    rest.free[first] = False
    candidates = np.flatnonzero(rest.free)
    priorities = np.asarray(rank(rest), float)[candidates]
    require(np.isfinite(priorities).all(), "a priority is not finite; check the policy")
    return np.concatenate([first, candidates[np.argsort(-priorities, kind="stable")[: rest.count]]])


@dataclass
class Ranked(FixedPolicy):
    rank: Callable[[Design], np.ndarray]
    name: str = "custom"

    def priorities(self, design: Design) -> np.ndarray:
        return self.rank(design)


def random(design: Design) -> np.ndarray:
    return design.rng.random(len(design.free))


def data_variance(design: Design) -> np.ndarray:
    """Draws without replacement, in proportion to the training variance (by Gumbel's trick)."""
    variance = design.sensor.data_variance(design.statistics).astype(np.float64)
    return np.log(variance + 1e-30) + design.rng.gumbel(size=len(variance))


def halton(design: Design) -> np.ndarray:
    priorities, grid = np.zeros(len(design.free)), design.sensor.cells.grid
    priorities[halton_cells(design.free.reshape(grid), design.count, design.rng)] = 1
    return priorities


def low_to_high(design: Design) -> np.ndarray:
    return -design.sensor.cells.distance_from_centre()


def fastmri(design: Design) -> np.ndarray:
    """fastMRI's random mask with its 8% centre, but with an exact number of lines."""
    distance = design.sensor.cells.distance_from_centre()
    centre = np.argsort(distance)[: round(FASTMRI_CENTRE * len(distance))]
    require(
        design.free[centre].sum() <= design.count,
        f"the fastmri mask's centre alone is {len(centre)} cells; raise the budget",
    )
    priorities = random(design)
    priorities[centre] = 4 - distance[centre]
    return priorities


def equispaced(design: Design) -> np.ndarray:
    """Evenly spaced rows of cells, each with evenly spaced picks."""
    rows, columns = design.sensor.cells.grid
    free, count = design.free.reshape(rows, columns), design.count
    open_rows = np.flatnonzero(free.any(1))
    fewest = -(-count // columns)
    used = min(max(round(np.sqrt(count * rows / columns)), fewest, 1), len(open_rows), count)
    # Chance fills in only where too little of a row is free.
    priorities = random(design).reshape(rows, columns)
    shares = np.diff(np.arange(used + 1) * count // max(used, 1))
    for row, share in zip(_evenly(open_rows, used), shares, strict=True):
        priorities[row, _evenly(np.flatnonzero(free[row]), share)] = 2
    return priorities.ravel()


def _evenly(items: np.ndarray, count: int) -> np.ndarray:
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * max(count, 1))]


class MaskPolicy(FixedPolicy):
    """A user's own mask: (H, W), or one flag a candidate."""

    name = "mask"
    # A mask may replay a run, under that run's settings.
    reads = ("policy_sigma",)

    def __init__(self, mask: np.ndarray, cells: Cells) -> None:
        mask = np.asarray(mask)
        require(mask.dtype.kind in "biuf" and np.isfinite(mask).all(), "a mask must hold numbers")
        mask = (mask[..., 0] if mask.shape == (*cells.shape, 1) else mask) != 0
        require(
            mask.shape in (cells.shape, (cells.count,)),
            f"the mask is {mask.shape}, and the signal is measured at {cells.shape}; resize the "
            "mask, or work at its size with shape (--size)",
        )
        self.chosen = mask if mask.ndim == 1 else cells.total(mask) > 0
        require(
            mask.ndim == 1 or np.array_equal(cells.spread(self.chosen), mask),
            "the mask covers parts of candidates; measure pixels, or fill whole candidates",
        )

    def priorities(self, design: Design) -> np.ndarray:
        require(
            np.sum(self.chosen & design.free) == design.count,
            f"the mask holds {self.chosen.sum()} candidates; leave out the budget, or match it",
        )
        return self.chosen.astype(float)
