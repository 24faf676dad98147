"""Coil sensitivities from the measured centre of k-space."""

import numpy as np

from ads.errors import require
from ads.ops.fourier import to_image

WIDEST = 24


def estimate_maps(kspace: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(H, W, coils) maps of unit norm: each coil's low-resolution image over their joint norm."""
    windows = [_window(mask, axis) for axis in (0, 1)]
    images = to_image(kspace * np.outer(*windows)[..., None], (0, 1))
    norm = np.linalg.norm(images, axis=-1, keepdims=True)
    return (images / (norm + 1e-6 * norm.max() + 1e-30)).astype(np.complex64)


def _window(mask: np.ndarray, axis: int) -> np.ndarray:
    """A taper over the unbroken run of measured samples through the centre, along one axis."""
    through = np.take(mask, mask.shape[1 - axis] // 2, 1 - axis)
    offset = np.arange(len(through)) - len(through) // 2
    require(
        through[offset == 0],
        "coil maps come from the centre of k-space: measure it first, or give coil_maps",
    )
    reach = min(np.abs(offset[~through]).min(initial=len(through)), WIDEST // 2) + 1
    return np.where(np.abs(offset) < reach, np.cos(np.pi / 2 * offset / reach) ** 2, 0)
