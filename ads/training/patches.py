"""A few large pictures as many small ones, to fine-tune a prior for any picture on."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ads.ops.units import extremes

SIDE = 128
# So few pictures, each at least this large, are too little for a prior of their own.
FEW, SMALLEST = 8, 96


def are_few_pictures(shapes: list[tuple[int, ...]]) -> bool:
    """Of each signal's (H, W)."""
    return len(shapes) <= FEW and min(map(min, shapes)) >= SMALLEST


def as_patches(pictures: np.ndarray) -> np.ndarray:
    """Overlapping grey (M, 128, 128, 1) windows of (N, H, W, C), each picture filling [-1, 1]."""
    if (
        pictures.shape[1:] == (SIDE, SIDE, 1)
        and len(pictures) > 1
        and extremes(pictures) == (-1, 1)
    ):
        return pictures  # they are patches already
    patches = []
    for picture in pictures.mean(-1):
        low, high = extremes(picture)
        grey = ((2 * picture - low - high) / (high - low or 1)).astype(np.float32)
        grey = np.pad(grey, [(0, max(SIDE + 1 - side, 0)) for side in grey.shape], "reflect")
        windows = sliding_window_view(grey, (SIDE, SIDE))
        starts = (np.linspace(0, n - 1, 2 + 2 * n // SIDE).astype(int) for n in windows.shape[:2])
        patches.append(windows[np.ix_(*starts)].reshape(-1, SIDE, SIDE, 1))
    return np.concatenate(patches)
