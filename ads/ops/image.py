"""Resizing, on the host."""

import numpy as np


def resize(images: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Bilinear resizing of (..., H, W, C), as Keras does it with `antialias=True`."""
    if images.shape[-3:-1] == tuple(shape):
        return images
    rows, columns = (_weights(old, new) for old, new in zip(images.shape[-3:], shape, strict=False))
    return np.moveaxis(rows @ np.moveaxis(images, -1, -3) @ columns.T, -3, -1)


def _weights(old: int, new: int) -> np.ndarray:
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    distance = np.abs(centres[:, None] - np.arange(old)) / max(old / new, 1)
    weights = np.maximum(1 - distance, 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
