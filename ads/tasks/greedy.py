"""The best fixed mask that training data suggests, for instruments that cannot adapt."""

from math import prod

import numpy as np

from ads.acquire.inputs import as_stack
from ads.acquire.plan import make_plan
from ads.ops.image import resize
from ads.policies.choose import DEPTH
from ads.priors.base import Prior
from ads.sensing import Cells, Sensor

FEWEST_EXAMPLES, MOST_EXAMPLES, MOST_VALUES = 64, 1024, 2**24
# Among more candidates than this, each round adds a share of the picks so far, spaced apart.
# One at a time, the work would grow as the square of the pixels.
SINGLY, GROWTH = 1024, 16
# Measurement noise, as a share of the mean variance. It keeps few examples from being overfitted.
RIDGE = 0.05


def greedy_order(
    prior: Prior, examples: np.ndarray, measure: str | Sensor, budget: int | str
) -> np.ndarray:
    """Candidates in order, each the one that most lowers the examples' linear prediction error.

    Any first part of the order is the greedy mask for that smaller budget.
    """
    plan = make_plan(prior, measure, budget)
    cells, stack = plan.sensor.cells, as_stack(examples, prior)[0]
    count = int(np.clip(MOST_VALUES // prod(plan.shape), FEWEST_EXAMPLES, MOST_EXAMPLES))
    planes = plan.sensor.simulate(resize(stack[:count], plan.shape[:2]))
    planes = planes.view(np.float32) if planes.dtype == np.complex64 else planes.astype(np.float32)
    tiles = cells.tiles(planes - planes.mean(0))
    tiles = np.ascontiguousarray(tiles / (tiles.std() * np.sqrt(len(tiles)) + 1e-30), np.float32)
    # Rows of `left` span the covariance that the picks so far leave; `pushed` is left left' left.
    left = tiles.reshape(len(tiles), -1)
    pushed = (left @ left.T) @ left
    order: list[int] = []
    free = np.ones(cells.count, bool)
    while len(order) < plan.budget:
        size = 1 if cells.count <= SINGLY else min(1 + len(order) // GROWTH, free.sum())
        gains = _gains(tiles, pushed.reshape(tiles.shape))
        picks = _spaced(gains, free, size, len(order), cells)
        order += picks.tolist()
        free[picks] = False
        basis, strength, _ = np.linalg.svd(tiles[:, picks].reshape(len(left), -1), False)
        kept = RIDGE / (strength**2 + RIDGE)
        seen = basis.T @ left
        pushed -= np.dot((left @ seen.T) * (1 - kept), seen)
        pushed -= np.dot(basis * (1 - np.sqrt(kept)), basis.T @ pushed)
        left -= np.dot(basis * (1 - np.sqrt(kept)), seen)
    return np.array(order[: plan.budget])


def _spaced(gains: np.ndarray, free: np.ndarray, size: int, taken: int, cells: Cells) -> np.ndarray:
    """The best `size` candidates, each damping those around it out to the mask's own spacing.

    The loop's picker would be compiled again for every round, as each has its own size and reach.
    """
    left, picks = np.where(free, gains, -np.inf).reshape(cells.grid), []
    reach = 0.85 * (prod(cells.shape) / (taken + size)) ** 0.5 / np.array(cells.size)
    for _ in range(size):
        picks.append(int(left.argmax()))
        centre = divmod(picks[-1], cells.grid[1])
        near = [
            np.arange(max(at - int(4 * r), 0), min(at + int(4 * r) + 1, n))
            for at, r, n in zip(centre, reach, cells.grid, strict=True)
        ]
        bumps = (
            np.exp(-0.5 * ((i - at) / r) ** 2) for i, at, r in zip(near, centre, reach, strict=True)
        )
        left[np.ix_(*near)] *= 1 - DEPTH * np.outer(*bumps)
        left[centre] = -np.inf
    return np.array(picks)


def _gains(left: np.ndarray, pushed: np.ndarray) -> np.ndarray:
    """The variance that each candidate would explain, from (examples, candidates, D) arrays."""
    depth = left.shape[2]
    # NumPy is slow at many tiny products and solves.
    own, push = (np.einsum("nci,ncj->cij", left, a, optimize=depth > 1) for a in (left, pushed))
    own += RIDGE * np.eye(depth, dtype=np.float32)
    return np.trace(push / own if depth == 1 else np.linalg.solve(own, push), axis1=1, axis2=2)
