"""Candidates: the pieces of a measurement plane that are taken whole."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from keras import ops

from ads.errors import lookup, require
from ads.ops.backend import Tensor, reshape


@dataclass(frozen=True)
class Cells:
    """A plane of `shape` tiled by cells of `size`, numbered row by row.

    Pixels, rows, columns and boxes differ only in `size`. Cells at the far edges may be cut short.
    Methods give NumPy arrays for NumPy arrays, and tensors for tensors.
    """

    shape: tuple[int, int]
    size: tuple[int, int]

    @classmethod
    def named(cls, name: str, shape: tuple[int, int]) -> "Cells":
        """From "pixels", "rows", "columns", "boxes:4" or "boxes:2x8"."""
        kind, _, detail = name.partition(":")
        sizes = {"pixels": (1, 1), "rows": (1, shape[1]), "columns": (shape[0], 1), "boxes": (4, 4)}
        size = lookup(sizes, kind, "measure")
        if detail:
            sides = detail.split("x")
            valid = len(sides) <= 2 and all(side.isdecimal() and int(side) > 0 for side in sides)
            require(kind == "boxes" and valid, f"cannot measure {name!r}; write it as boxes:4")
            size = (int(sides[0]), int(sides[-1]))
        return cls(shape, (min(size[0], shape[0]), min(size[1], shape[1])))

    @property
    def grid(self) -> tuple[int, int]:
        return -(-self.shape[0] // self.size[0]), -(-self.shape[1] // self.size[1])

    @property
    def count(self) -> int:
        return self.grid[0] * self.grid[1]

    @property
    def kind(self) -> str:
        return "pixels" if self.size == (1, 1) else "lines" if 1 in self.grid else "boxes"

    def spread(self, values: Tensor) -> Tensor:
        """(..., count) to (..., H, W): each entry gets its cell's value."""
        plane = reshape(values, (*values.shape[:-1], *self.grid))
        for axis, side in zip((-2, -1), self.size, strict=True):
            plane = _library(plane).repeat(plane, side, axis) if side > 1 else plane
        return plane[..., : self.shape[0], : self.shape[1]]

    def mask(self, indices: np.ndarray) -> np.ndarray:
        """(..., k) cell numbers to the (..., H, W) entries that they cover."""
        chosen = np.zeros((*indices.shape[:-1], self.count), bool)
        np.put_along_axis(chosen, indices, True, axis=-1)
        return self.spread(chosen)

    def corners(self, indices: np.ndarray) -> np.ndarray:
        """(k, 2): the row and column of each cell's first entry."""
        return np.stack(np.unravel_index(indices, self.grid), -1) * self.size

    def tiles(self, planes: Tensor) -> Tensor:
        """(..., H, W, K) to (..., count, D), with zeros past the edges."""
        library = _library(planes)
        if self.size == (1, 1):
            return reshape(planes, (*planes.shape[:-3], self.count, planes.shape[-1]))
        lead, (rows, columns), (a, b) = tuple(planes.shape[:-3]), self.grid, self.size
        extra = [(0, rows * a - self.shape[0]), (0, columns * b - self.shape[1])]
        if extra != [(0, 0), (0, 0)]:
            planes = library.pad(planes, [(0, 0)] * len(lead) + extra + [(0, 0)])
        blocks = reshape(planes, (-1, rows, a, columns, b * planes.shape[-1]))
        return reshape(library.swapaxes(blocks, 2, 3), (*lead, self.count, -1))

    def total(self, plane: Tensor) -> Tensor:
        """(..., H, W) to (..., count): the sum over each cell."""
        return _library(plane).sum(self.tiles(plane[..., None]), -1)

    def mean(self, plane: Tensor) -> Tensor:
        areas = self.total(np.ones(self.shape, np.float32))
        return _library(plane).divide(self.total(plane), areas)

    def distance_from_centre(self) -> np.ndarray:
        """(count,), in half-planes. Of two cells equally far, the lower is a little nearer."""
        rows, columns = ((np.arange(n) - n // 2 + 0.01) / n for n in self.grid)
        return 2 * np.hypot(rows[:, None], columns).ravel()

    def central_first(self, free: np.ndarray) -> np.ndarray:
        """The `free` cells, from the centre outwards."""
        order = np.argsort(self.distance_from_centre(), kind="stable")
        return order[free[order]]


def _library(array: Tensor) -> ModuleType:
    return np if isinstance(array, np.ndarray) else ops
