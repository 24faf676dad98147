"""Synthetic pictures for `general`: grains, particles, rings, fibres and phases."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import fft, ndimage

SIDE, FINER = 128, 3


def synthetic_pictures(count: int, seed: int = 0) -> np.ndarray:
    """(count, 128, 128) bytes."""
    rng = np.random.default_rng(seed)
    kinds = _scattered, _scattered, _scattered, _grains, _phases
    return np.stack([_imaged(kinds[i % len(kinds)](rng), rng) for i in range(count)])


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _field(rng: np.random.Generator, length: float, slope: float) -> np.ndarray:
    """Gaussian noise that is white beyond `length` pixels, and falls by `slope` within."""
    side = SIDE * FINER
    frequency = FINER * np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side))
    gain = (1 + (frequency * length) ** 2) ** (-slope / 2)
    field = fft.irfft2(fft.rfft2(rng.standard_normal((side, side), np.float32)) * gain.astype("f"))
    return (field - field.mean()) / field.std()


def _scattered(rng: np.random.Generator) -> np.ndarray:
    """Outlines of one family, dropped on each other."""
    side = SIDE * FINER
    canvas = Image.new("F", (side, side), rng.uniform())
    draw, smallest = ImageDraw.Draw(canvas), FINER * _between(rng, 1.2, 10)
    widest, room = smallest * _between(rng, 1.3, 10), side**2 * _between(rng, 0.08, 5)
    tone, rim, variety = rng.uniform(), rng.uniform(), rng.uniform(0.02, 0.3)
    corners, stretch = rng.choice([4, 6, 40, 40, 40]), _between(rng, 1, 12) ** (rng.random() < 0.4)
    wall = rng.choice([0, 0, rng.uniform(0.1, 0.45), -FINER * rng.uniform(0.5, 2)])
    lumps, order = rng.uniform(0, 0.15), rng.choice([0.0, 0.03, 1, 1, 1])
    around, lean = np.arange(corners) * 2j * np.pi / corners, rng.uniform(0, np.pi)
    for _ in range(1500):
        radius = (rng.uniform(widest**-1.5, smallest**-1.5)) ** (-1 / 1.5)
        bumps = sum(lumps / k * np.exp(k * around + 7j * rng.random()).real for k in (2, 3, 5))
        outline = np.exp(around + 0.25j * np.pi) * (1 + 2 * bumps)
        long = np.sqrt(stretch * rng.uniform(1, 1.6))
        outline = outline.real * long + 1j * outline.imag / long
        outline *= np.exp(1j * (lean + order * rng.uniform(0, np.pi)))
        centre = complex(*rng.uniform(-0.1, 1.1, 2)) * side
        inner = radius * (1 - wall) if wall >= 0 else max(radius + wall, 0)
        for size, grey in ((radius, rim), (inner, tone + variety * rng.normal())):
            points = centre + size * outline
            draw.polygon(list(zip(points.real, points.imag, strict=True)), grey)
        if (room := room - 2.2 * radius**2) < 0:
            break
    return _bent(np.asarray(canvas), rng)


def _grains(rng: np.random.Generator) -> np.ndarray:
    """Voronoi cells, with or without a boundary between them."""
    side, count = SIDE * FINER, round(_between(rng, 5, 200))
    empty = np.ones((side, side), bool)
    empty[tuple(rng.integers(side, size=(2, count)))] = False
    nearest = ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    greys = rng.uniform(0.2, 0.8) + _between(rng, 0.02, 0.3) * rng.normal(size=(side, side))
    picture, width = greys[tuple(nearest)], rng.choice([1, 3, 5, 9])
    boundary = ndimage.maximum_filter(picture, width) > ndimage.minimum_filter(picture, width)
    return _bent(np.where(boundary, rng.uniform(), picture), rng)


def _phases(rng: np.random.Generator) -> np.ndarray:
    """A smooth field, through a curve with plateaus and ridges; or waves that it bends."""
    field = _field(rng, _between(rng, 8, 80), rng.uniform(2.2, 5))
    if rng.random() < 0.3:
        along = np.tensordot(rng.normal(size=2), np.indices(field.shape), 1) / FINER
        waves = np.sin(along * _between(rng, 0.15, 1) + field * _between(rng, 0.1, 4))
        field = waves + rng.uniform(0, 1) * _field(rng, 60, 3)
    knots = np.sort(rng.normal(size=rng.integers(1, 5)))
    softness = _between(rng, 0.01, 0.8)
    steps = np.diff(rng.uniform(size=len(knots) + 1))
    return np.tanh((field[..., None] - knots) / softness) @ steps / 2


def _bent(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.3:
        return picture
    size, slope = FINER * _between(rng, 0.3, 4), rng.uniform(2.2, 4)
    places = np.indices(picture.shape) + size * np.stack([_field(rng, 40, slope) for _ in "yx"])
    return ndimage.map_coordinates(picture, places, order=0, mode="mirror")


def _imaged(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With texture, uneven light and a lens."""
    scene = (scene - scene.min()) / (np.ptp(scene) + 1e-6)
    texture = _field(rng, _between(rng, 3, 40), rng.uniform(0.8, 2.5))
    scene += _between(rng, 0.004, 0.15) * texture * (scene if rng.random() < 0.4 else 1)
    scene = scene.reshape(SIDE, FINER, SIDE, FINER).mean((1, 3))
    scene = ndimage.gaussian_filter(scene, _between(rng, 0.2, 2))
    light = ndimage.zoom(rng.normal(size=(3, 3)), SIDE / 3, order=2)
    scene = scene + rng.choice([0, 0.03, 0.1]) * light
    contrast = rng.uniform(0.4, 1.1)
    return np.clip(255 * (contrast * scene + rng.uniform(0, 1) * (1 - contrast)), 0, 255).astype(
        "u1"
    )
