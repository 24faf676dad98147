"""Random changes that stretch a training set. Each maps (N, H, W, C) in [-1, 1] to a batch."""

from collections.abc import Callable
from math import pi

import numpy as np
from keras import ops
from scipy import ndimage

from ads.ops.backend import Tensor
from ads.ops.random import Draws
from ads.sensing.phase import smooth_modes

Augmentation = Callable[[Tensor, Draws], Tensor]
# A tone curve moves these grey levels by deviations of these sizes.
GREYS = np.array([0, 0.1, 0.3, 0.5, 0.75, 1], "f")
GREY_WOBBLE = np.array([0, 0.04, 0.18, 0.22, 0.22, 0.2], "f")


def flip(images: Tensor, draws: Draws) -> Tensor:
    return _sometimes(ops.flip(images, 2), images, draws)


def turn(images: Tensor, draws: Draws) -> Tensor:
    """Any of the symmetries of the image's rectangle."""
    images = flip(_sometimes(ops.flip(images, 1), images, draws), draws)
    square = images.shape[1] == images.shape[2]
    return _sometimes(ops.swapaxes(images, 1, 2), images, draws) if square else images


def mri(images: Tensor, draws: Draws) -> Tensor:
    """Magnitude slices to complex ones, as (real, imaginary), of varied look and phase."""
    count, each = images.shape[0], _each(images)
    magnitude = (flip(images, draws)[..., :1] + 1) / 2
    unlike = draws.chance(each, 0.45)  # the rest stay like the training scanner's

    angle, zoom = draws.uniform(each, 0, 2 * pi), draws.log_uniform(each, 0.78, 1.73)
    centre = (images.shape[1] / 2, images.shape[2] / 2)
    moved = ops.relu(warped(magnitude, angle, (zoom, zoom), centre, centre))
    moved = _sometimes(moved, turn(magnitude, draws), draws, 0.6)
    tones = ops.abs(ops.add(GREYS, ops.multiply(GREY_WOBBLE, draws.normal((*each, len(GREYS))))))
    ramps = ops.clip(ops.divide(ops.subtract(moved[..., None], GREYS[:-1]), np.diff(GREYS)), 0, 1)
    moved = ops.sum(ramps * (tones[..., 1:] - tones[..., :-1]), -1)
    shading = ops.exp(smooth_field(images, draws) * draws.uniform(each, 0, 0.3))
    magnitude = magnitude + unlike * (moved * shading - magnitude)

    radians = 1 + unlike * draws.uniform(each, -0.7, 1.5)
    phase = draws.uniform(each, -pi, pi) + radians * smooth_field(images, draws)
    scan = magnitude * ops.concatenate([ops.cos(phase), ops.sin(phase)], -1)
    noise = unlike * draws.chance(each, 0.7) * draws.log_uniform(each, 0.004, 0.05)
    scan = scan + noise * draws.normal((count, *scan.shape[1:]))
    return scan * ops.exp(0.15 * draws.normal(each))


def sector(images: Tensor, draws: Draws) -> Tensor:
    """Ultrasound frames as other scanners show them: other depths, widths, tilts and greys."""
    each, (_, height, width, _) = _each(images), images.shape
    size = 0.08 * draws.normal(each)
    zooms = [ops.exp(size + 0.08 * draws.normal(each)) for _ in range(2)]
    apex = [at + 0.02 * n * draws.normal(each) for at, n in ((0, height), (width / 2, width))]
    grey = warped((images + 1) / 2, 0.07 * draws.normal(each), zooms, (0, width / 2), apex)
    grey = ops.clip(grey, 0, 1)
    darker = grey ** draws.uniform(each, 1, 2.8) * draws.uniform(each, 0.7, 1)
    return _sometimes(2 * _sometimes(darker, grey, draws, 0.4) - 1, images, draws)


def crop(images: Tensor, sizes: tuple[int, ...], draws: Draws) -> Tensor:
    """A random window of each signal, of at most `sizes` along the axes after the first."""
    for axis, size in enumerate(sizes, 1):
        if size < images.shape[axis]:
            first = draws.integers((images.shape[0], 1), images.shape[axis] - size + 1)
            shape = [1] * len(images.shape)
            shape[0], shape[axis] = -1, size
            places = ops.reshape(first + ops.arange(size, dtype="int32"), shape)
            images = ops.take_along_axis(images, places, axis)
    return images


def smooth_field(images: Tensor, draws: Draws) -> Tensor:
    """(N, H, W, 1): for each image, a random sum of the plane's lowest cosines."""
    modes = smooth_modes(images.shape[1:3])
    return ops.tensordot(draws.normal((images.shape[0], len(modes))), modes, 1)[..., None]


def warped(images: Tensor, angle: Tensor, zooms: Tensor, pivot: Tensor, source: Tensor) -> Tensor:
    """Turned and zoomed about the point `source`, which lands on `pivot`. Outside is zero."""
    count, height, width, channels = images.shape
    # Bilinear sampling blurs, so the grid is first made twice as fine by splines.
    finer = ops.einsum("ah,nhwc->nawc", _doubling(height), images)
    finer = ops.einsum("bw,nawc->nabc", _doubling(width), finer)
    finer = ops.reshape(ops.pad(finer, [(0, 0), (1, 2), (1, 2), (0, 0)]), (count, -1, channels))
    y = (ops.arange(height, dtype="float32")[:, None, None] - pivot[0]) / zooms[0]
    x = (ops.arange(width, dtype="float32")[:, None] - pivot[1]) / zooms[1]
    cos, sin = ops.cos(angle), ops.sin(angle)
    y, x = (
        ops.clip(2 * (cos * y - sin * x + source[0]) + 1, 0, 2 * height),
        ops.clip(2 * (sin * y + cos * x + source[1]) + 1, 0, 2 * width),
    )
    pitch, down, right = 2 * width + 2, y - ops.floor(y), x - ops.floor(x)
    corner = ops.cast(ops.floor(y), "int32") * pitch + ops.cast(ops.floor(x), "int32")
    a, b, c, d = (
        ops.reshape(
            ops.take_along_axis(finer, ops.reshape(corner + step, (count, -1, 1)), 1), images.shape
        )
        for step in (0, 1, pitch, pitch + 1)
    )
    return (1 - down) * (a + right * (b - a)) + down * (c + right * (d - c))


def _doubling(side: int) -> np.ndarray:
    halves = [np.arange(2 * side - 1) / 2]
    units = np.eye(side, dtype=np.float32)
    return np.stack([ndimage.map_coordinates(e, halves, mode="nearest") for e in units], 1)


def _each(images: Tensor) -> tuple[int, ...]:
    return images.shape[0], 1, 1, 1


def _sometimes(changed: Tensor, images: Tensor, draws: Draws, probability: float = 0.5) -> Tensor:
    return ops.where(draws.uniform(_each(images)) < probability, changed, images)


AUGMENTATIONS: dict[str, Augmentation] = {"flip": flip, "turn": turn, "mri": mri, "sector": sector}
