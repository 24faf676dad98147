"""From scores to picks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ads.errors import require
from ads.policies.base import Design
from ads.sensing import Cells

DEPTH = 0.9
MOST_ROUNDS = 24
# Up to this many picks, a search for each is quicker than partitioning.
FEW = 16


def best(scores: np.ndarray, free: np.ndarray, count: int) -> np.ndarray:
    """(B, count): the free candidates of highest score, best first; the lower number wins a tie."""
    return _take_highest(_ranked(scores, free), count)


def designed(
    rank: Callable[[Design], np.ndarray], design: Design, first: np.ndarray | None = None
) -> np.ndarray:
    """(count,): any `first` picks, then the rest of the design by `rank`."""
    first = np.zeros(0, np.int64) if first is None else first
    if len(first) == design.count:
        return first
    rest = replace(design, free=design.free.copy(), count=design.count - len(first))
    rest.free[first] = False
    return np.concatenate([first, best(rank(rest)[None], rest.free[None], rest.count)[0]])


def spaced(
    scores: np.ndarray, free: np.ndarray, count: int, cells: Cells, reach: float
) -> np.ndarray:
    """Like `best`, but each pick damps the scores within about `reach` pixels of it.

    Neighbours tell much the same, and the particles will not learn of a pick until the next step.
    Many picks are made in a bounded number of rounds, so time stays linear in the candidates.
    """
    if count == 1 or reach < 0.1:
        return best(scores, free, count)
    lowest = np.where(free, scores, 0).min(1, keepdims=True)
    left = np.subtract(_ranked(scores, free), lowest, order="C")
    planes, dent = left.reshape(-1, *cells.grid), _dent(cells, reach)
    rounds, picks = min(count, MOST_ROUNDS), []
    for done in range(rounds):
        size = (count + rounds - 1 - done) // rounds
        picks.append(_take_highest(_peaks_first(planes) if size > 1 else left, size))
        for plane, own in zip(planes, picks[-1].tolist(), strict=True):
            for pick in own:
                _damp(plane, pick, dent)
    return np.concatenate(picks, 1)


def _ranked(scores: np.ndarray, free: np.ndarray) -> np.ndarray:
    require(
        (np.isfinite(scores) | ~free).all(), "a score is not finite; check the policy and prior"
    )
    return np.where(free, scores, -np.inf)


def _take_highest(ranked: np.ndarray, count: int) -> np.ndarray:
    """`best`, of scores that it may overwrite."""
    picks, inputs = np.empty((len(ranked), count), np.int64), np.arange(len(ranked))
    if count <= FEW:
        for place in picks.T:
            place[:] = ranked.argmax(1)
            ranked[inputs, place] = -np.inf
        return picks
    # Sorting only the contenders keeps a round of picks linear in the candidates.
    for own, row in zip(picks, ranked, strict=True):
        contenders = np.flatnonzero(row >= np.partition(row, -count)[-count])
        own[:] = contenders[np.argsort(-row[contenders], kind="stable")[:count]]
    return picks


def _dent(cells: Cells, reach: float) -> np.ndarray:
    """What a pick at its centre leaves of the scores, out to where float32 shows no change."""
    offsets = []
    for length, side in zip(cells.grid, cells.size, strict=True):
        radius = min(int(6 * reach / side), length - 1)
        offsets.append(np.arange(-radius, radius + 1) * side / reach)
    return (1 - DEPTH * np.exp(-0.5 * np.add.outer(offsets[0] ** 2, offsets[1] ** 2))).astype("f")


def _damp(plane: np.ndarray, pick: int, dent: np.ndarray) -> None:
    # A matrix product would do many picks at once, but BLAS's threads then spin into the next step.
    row, column = divmod(pick, plane.shape[1])
    top, left = row - dent.shape[0] // 2, column - dent.shape[1] // 2
    part = dent[max(-top, 0) : plane.shape[0] - top, max(-left, 0) : plane.shape[1] - left]
    plane[max(top, 0) : top + dent.shape[0], max(left, 0) : left + dent.shape[1]] *= part
    plane[row, column] = -np.inf


def _peaks_first(planes: np.ndarray) -> np.ndarray:
    """(B, candidates): scores that are not the highest of their 3x3 block are damped.

    So the picks of one round, which cannot damp each other, are not neighbours.
    """
    batch, height, width = planes.shape
    # With a gap after each row, a neighbour is a shift of one flat array, which is fastest.
    pitch = width + 1
    padded = np.full((batch, height + 3, pitch), -np.inf, planes.dtype)
    padded[:, 1:-2, 1:] = planes
    highest = padded.reshape(batch, -1)
    for shift in (1, pitch):
        ahead = np.maximum(highest[:, shift:-shift], highest[:, 2 * shift :])
        highest = np.maximum(ahead, highest[:, : -2 * shift], out=ahead)
    nearby = highest[:, : height * pitch].reshape(batch, height, pitch)[..., :-1]
    share = np.maximum(planes >= nearby, 1 - DEPTH, dtype=planes.dtype)
    return (planes * share).reshape(batch, -1)
