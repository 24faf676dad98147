"""Resizing, on the host."""

import numpy as np

SHOWN_SIDE = 512


def resize(images: np.ndarray, shape: tuple[int, int], by_area: bool = False) -> np.ndarray:
    """Bilinear resizing of (..., H, W, C), as Keras does it with `antialias=True`.

    `by_area` gives each new pixel the mean over just the area that it covers, as a mask needs.
    """
    if images.shape[-3:-1] == tuple(shape):
        return images
    rows, columns = (
        _weights(old, new, by_area) for old, new in zip(images.shape[-3:], shape, strict=False)
    )
    return np.moveaxis(rows @ np.moveaxis(images, -1, -3) @ columns.T, -3, -1)


def _weights(old: int, new: int, by_area: bool) -> np.ndarray:
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    distance, width = np.abs(centres[:, None] - np.arange(old)), old / new
    overlap = np.minimum((width + 1) / 2 - distance, min(width, 1)).round(6)
    weights = np.maximum(overlap if by_area else 1 - distance / max(width, 1), 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def thinned(image: np.ndarray) -> np.ndarray:
    """Every so many rows and columns of (H, W, ...), for showing. A line keeps its samples."""
    step = -(-max(image.shape[:2]) // SHOWN_SIDE) if len(image) > 1 else 1
    return image[::step, ::step]
