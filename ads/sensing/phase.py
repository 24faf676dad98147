"""Simulated phase, for MRI data sets that kept only the magnitude."""

import numpy as np

MODES = 4


def smooth_field(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A random sum of the lowest cosines over the plane, with a variance near 1."""
    order = np.arange(MODES)
    rows, columns = (np.cos(np.pi * np.outer(np.linspace(0, 1, n), order)) for n in shape[:2])
    strength = 1 / (1 + np.add.outer(order**2, order**2))
    strength[0, 0] = 0
    weights = 1.5 * strength / np.linalg.norm(strength) * rng.standard_normal(strength.shape)
    return (rows @ weights @ columns.T).astype(np.float32)


def smooth_phase(
    shape: tuple[int, ...], rng: np.random.Generator, radians: float = 1.0
) -> np.ndarray:
    """A uniform offset, plus a smooth field whose standard deviation is about `radians`."""
    return rng.uniform(-np.pi, np.pi) + radians * smooth_field(shape, rng)


def with_smooth_phase(magnitudes: np.ndarray, seed: int = 0) -> np.ndarray:
    """(N, H, W) magnitudes as complex images."""
    rng = np.random.default_rng(seed)
    phases = np.stack([smooth_phase(image.shape, rng) for image in magnitudes])
    return (magnitudes * np.exp(1j * phases)).astype(np.complex64)
