"""Measurements as a table of positions and values, laid out on their grid."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ads import limits
from ads.errors import require
from ads.io.tables import titled_numbers

ROWS, COLUMNS = {"y", "row", "i"}, {"x", "column", "col", "j"}
DEVIATIONS, UNUSED = {"std", "sigma", "deviation", "error"}, {"", "index", "time", "timestamp"}
# Positions within this share of a step of the grid are on it.
PLAY = 0.25


@dataclass(frozen=True)
class Points:
    """(H, W, C) `values`, NaN where unmeasured; any (H, W) `deviations`; and how they were read."""

    values: np.ndarray
    deviations: np.ndarray | None
    note: str


def read_points(path: Path, size: Sequence[int] | None) -> Points | None:
    """None, if the table is a picture. With a `size`, positions that are no pixels fill it."""
    titles, data = titled_numbers(path)
    words = [set(re.split(r"[\W_]+", title.lower())) - {""} or {""} for title in titles]
    if not titles and data.shape[1] == 3 < len(data):
        titles, words = ["x", "y", "value"], [{"x"}, {"y"}, {"value"}]

    def titled(names: set[str]) -> list[int]:
        return [i for i, own in enumerate(words) if own & names]

    if not (titled(ROWS) and titled(COLUMNS)):
        return None
    axes, noise = [titled(ROWS)[0], titled(COLUMNS)[0]], titled(DEVIATIONS)[:1]
    own = sorted(set(range(len(words))) - {*axes, *noise, *titled(UNUSED)})
    require(own, f"{path} has positions but no values; add a column of them")
    require(np.isfinite(data[:, axes]).all(), f"{path} has a position that is no number; remove it")
    data = data[np.isfinite(data[:, own]).all(1)]
    require(len(data), f"{path} holds no reading that is a number; check it")
    places = [_on_grid(path, data[:, a], size[i] if size else None) for i, a in enumerate(axes)]
    shape = tuple(size or (int(place.max()) + 1 for place in places))
    limits.check_signal_shape((*shape, 1))
    cells = np.ravel_multi_index(places, shape)
    counts = np.bincount(cells, minlength=shape[0] * shape[1])

    def averaged(column: np.ndarray) -> np.ndarray:
        total = np.bincount(cells, column, len(counts))
        return (total / np.where(counts, counts, np.nan)).reshape(shape)

    values = np.stack([averaged(data[:, i]) for i in own], -1)
    spread = np.sqrt(averaged(data[:, noise[0]] ** 2 / counts[cells])) if noise else None
    names = [titles[axes[0]], titles[axes[1]], ", ".join(titles[i] for i in own)]
    told = "rows from {}, columns from {} and values from {}".format(*names)
    return Points(values, spread, f"{path}: a grid of {shape[0]}x{shape[1]}, with {told}")


def _on_grid(path: Path, positions: np.ndarray, side: int | None) -> np.ndarray:
    """Each one's pixel. Whole numbers that fit are pixels already; others count from the least."""
    distinct = np.unique(positions)
    steps, span = np.diff(distinct), float(np.ptp(distinct))
    pixels = (distinct % 1 == 0).all() and distinct[0] >= 0
    if pixels and (distinct[-1] < side if side else 1 in steps and distinct[0] <= span):
        return positions.astype(np.int64)
    if not span:
        return np.zeros(len(positions), np.int64)
    if side:
        return np.round((positions - distinct[0]) / span * (side - 1)).astype(np.int64)
    # A stage reads back a little off its grid, so the step is that of the typical real move.
    moves = steps[steps > PLAY * np.sum(steps**2) / span / 2]
    count = np.round(moves / np.median(moves[moves < 1.5 * moves.min()])).sum()
    places = (positions - distinct[0]) / span * count
    require(
        count < limits.SIDE and np.abs(places - places.round()).max() <= PLAY,
        f"the positions in {path} lie on no grid; give the one to use with --size H W",
    )
    return places.round().astype(np.int64)
