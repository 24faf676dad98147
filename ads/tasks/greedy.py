"""The best fixed mask that training data suggests, for instruments that cannot adapt."""

import numpy as np

from ads.inputs import as_stack
from ads.ops.image import resize
from ads.plan import make_plan
from ads.priors.base import Prior
from ads.sensing import Sensor

MOST_EXAMPLES = 1024
# Measurement noise, as a share of the mean variance. It keeps few examples from being overfitted.
RIDGE = 0.05


def greedy_order(
    prior: Prior, examples: np.ndarray, measure: str | Sensor, budget: int | str
) -> np.ndarray:
    """Candidates in order, each the one that most lowers the examples' linear prediction error.

    Any first part of the order is the greedy mask for that smaller budget.
    """
    plan = make_plan(prior, measure, budget)
    signals = resize(as_stack(examples, prior)[0][:MOST_EXAMPLES], plan.shape[:2])
    planes = plan.sensor.simulate(signals)
    planes = planes.view(np.float32) if planes.dtype == np.complex64 else planes.astype(np.float32)
    tiles = plan.sensor.cells.tiles(planes - planes.mean(0))
    tiles = np.ascontiguousarray(tiles / (tiles.std() * np.sqrt(len(tiles)) + 1e-30), np.float32)
    # Rows of `left` span the covariance that the picks so far leave; `pushed` is left left' left.
    left = tiles.reshape(len(tiles), -1)
    order: list[int] = []
    pushed = (left @ left.T) @ left
    for _ in range(plan.budget):
        cell, push = (a.reshape(tiles.shape).swapaxes(0, 1) for a in (left, pushed))
        own = cell.swapaxes(1, 2) @ cell + RIDGE * np.eye(tiles.shape[2], dtype=np.float32)
        gains = np.trace(np.linalg.solve(own, cell.swapaxes(1, 2) @ push), axis1=1, axis2=2)
        gains[order] = -np.inf
        order.append(int(gains.argmax()))
        basis, strength, _ = np.linalg.svd(cell[order[-1]], full_matrices=False)
        kept = RIDGE / (strength**2 + RIDGE)
        seen = basis.T @ left
        pushed -= ((left @ seen.T) * (1 - kept)) @ seen
        pushed -= (basis * (1 - np.sqrt(kept))) @ (basis.T @ pushed)
        left -= (basis * (1 - np.sqrt(kept))) @ seen
    return np.array(order)
