"""Measurements as a table of positions and values, laid out on their grid."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ads import limits
from ads.errors import require
from ads.io.tables import titled_numbers

# The titles of rows and of columns, the likeliest first.
AXES = (("y", "x"), ("row", "column"), ("row", "col"), ("i", "j"))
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
    if not titles and data.shape[1] == 3 < len(data):
        titles = ["x", "y", "value"]
    names = [re.sub(r"[(\[].*", "", title).strip().lower() for title in titles]  # less any unit
    axes = next(filter(None, (_titled(names, pair) for pair in AXES)), None)
    if not axes:
        return None
    noise = [i for i, name in enumerate(names) if name in DEVIATIONS][:1]
    unused = [i for i, name in enumerate(names) if name in UNUSED or titles[i] == "i"]
    own = sorted(set(range(len(names))) - {*axes, *noise, *unused})
    require(own, f"{path} has positions but no values; add a column of them")
    positions = data[:, axes]
    require(np.isfinite(positions).all(), f"{path} has a position that is no number; remove it")
    if _are_pixels(positions, size):
        places = positions.astype(np.int64).T
    else:
        places = np.stack([_on_grid(path, positions[:, i], size[i] if size else 0) for i in (0, 1)])
    shape = tuple(size or (places.max(1) + 1).tolist())
    read = np.isfinite(data[:, own]).all(1)
    require(read.any(), f"{path} holds no reading that is a number; check it")
    data, places = data[read], places[:, read]
    limits.check_signal_shape((*shape, 1))
    cells = np.ravel_multi_index(tuple(places), shape)
    counts = np.bincount(cells, minlength=shape[0] * shape[1])

    def averaged(column: np.ndarray) -> np.ndarray:
        total = np.bincount(cells, column, len(counts))
        return (total / np.where(counts, counts, np.nan)).reshape(shape)

    values = np.stack([averaged(data[:, i]) for i in own], -1)
    spread = np.sqrt(averaged(data[:, noise[0]] ** 2 / counts[cells])) if noise else None
    parts = [titles[axes[0]], titles[axes[1]], ", ".join(titles[i] for i in own)]
    told = "rows from {}, columns from {} and values from {}".format(*parts)
    return Points(values, spread, f"{path}: a grid of {shape[0]}x{shape[1]}, with {told}")


def _titled(names: list[str], pair: tuple[str, str]) -> list[int] | None:
    """The first columns whose titles have these words, as "stage_x" and "X position" have x."""
    found = [[i for i, name in enumerate(names) if w in re.split(r"[\W_]", name)] for w in pair]
    return [places[0] for places in found] if all(found) else None


def _are_pixels(positions: np.ndarray, size: Sequence[int] | None) -> bool:
    """Whole numbers that fit the `size`; or that begin near 0, and of which some are adjacent."""
    if (positions % 1).any() or positions.min() < 0:
        return False
    if size:
        return bool((positions < size).all())
    adjacent = any(1 in np.diff(np.unique(axis)) for axis in positions.T)
    return adjacent and positions.min(0).max() <= np.ptp(positions, axis=0).max()


def _on_grid(path: Path, positions: np.ndarray, side: int) -> np.ndarray:
    """Each one's pixel, counted from the least. With a `side`, they are stretched over it."""
    distinct = np.unique(positions)
    steps, span = np.diff(distinct), float(np.ptp(distinct))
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
