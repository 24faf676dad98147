"""Orthonormal Fourier transforms of channels-last planes, on real tensors."""

from math import prod

import numpy as np
from keras import ops

from ads.ops.backend import Tensor, reshape

Pair = tuple[Tensor, Tensor]


def fft2(pair: Pair, inverse: bool = False) -> Pair:
    """Of (real, imaginary), over the last two axes."""
    scale = prod(pair[0].shape[-2:]) ** -0.5
    # Swapping the parts before and after a transform inverts it.
    real, imaginary = ops.fft2(pair[::-1])[::-1] if inverse else ops.fft2(pair)
    return real * scale, imaginary * scale


def centred_fft2(x: Tensor, inverse: bool = False) -> Tensor:
    """Of (..., H, W, 2 C) complex pairs, with both origins in the middle, as in MRI."""
    half = [side // 2 for side in x.shape[-3:-1]]
    x = ops.moveaxis(ops.roll(x, [-n for n in half], axis=(-3, -2)), -1, -3)
    parts = fft2((x[..., 0::2, :, :], x[..., 1::2, :, :]), inverse)
    joined = reshape(ops.stack(parts, -3), (-1, *x.shape[1:]))
    return ops.roll(ops.moveaxis(joined, -3, -1), half, axis=(-3, -2))


def multiply(x: Tensor, y: Tensor, conjugate: bool = False) -> Tensor:
    """x y, or x conj(y), of complex pairs along the last axis; one pair broadcasts over many."""
    a, b, c, d = x[..., 0::2], x[..., 1::2], y[..., 0::2], y[..., 1::2] * (-1 if conjugate else 1)
    product = ops.stack([a * c - b * d, a * d + b * c], -1)
    return reshape(product, (*product.shape[:-2], -1))


def stationary_filter(x: Tensor, gain: Tensor, colours: Tensor) -> Tensor:
    """Scale each frequency of each decorrelated channel of (..., H, W, C) by the (H, W, C) gain.

    `colours` decorrelates the channels, and is None if they need none.
    """
    mixed = colours is not None
    planes = ops.moveaxis(ops.matmul(x, colours) if mixed else x, -1, -3)
    gain = ops.moveaxis(gain, -1, -3)
    # A real filter keeps real and imaginary parts apart, so one transform serves two particles.
    paired = len(planes.shape) == 5 and planes.shape[1] % 2 == 0
    real, imaginary = fft2(ops.split(planes, 2, 1) if paired else (planes, ops.zeros_like(planes)))
    filtered = fft2((real * gain, imaginary * gain), inverse=True)
    x = ops.moveaxis(ops.concatenate(filtered, 1) if paired else filtered[0], -3, -1)
    return ops.matmul(x, ops.transpose(colours)) if mixed else x


def to_kspace(images: np.ndarray, axes: tuple[int, ...] = (-2, -1)) -> np.ndarray:
    """`centred_fft2` for complex NumPy arrays."""
    return np.fft.fftshift(np.fft.fftn(np.fft.ifftshift(images, axes), None, axes, "ortho"), axes)


def to_image(kspace: np.ndarray, axes: tuple[int, ...] = (-2, -1)) -> np.ndarray:
    return np.conj(to_kspace(np.conj(kspace), axes))
