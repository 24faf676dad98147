"""Simulated phase, for MRI data sets that kept only the magnitude."""

import numpy as np

MODES = 4


def smooth_modes(shape: tuple[int, ...]) -> np.ndarray:
    """(modes, H, W): the plane's lowest cosines. Unit normal weights give a variance near 1."""
    order = np.arange(MODES)
    rows, columns = (np.cos(np.pi * np.outer(order, np.linspace(0, 1, n))) for n in shape[:2])
    strength = 1 / (1 + np.add.outer(order**2, order**2))
    strength[0, 0] = 0
    modes = np.einsum("ij,ih,jw->ijhw", 1.5 * strength / np.linalg.norm(strength), rows, columns)
    return modes.reshape(-1, *shape[:2]).astype(np.float32)


def with_smooth_phase(magnitudes: np.ndarray, seed: int = 0) -> np.ndarray:
    """(N, H, W) magnitudes as complex images, each with a uniform offset and a smooth field."""
    rng, modes = np.random.default_rng(seed), smooth_modes(magnitudes.shape[1:])
    phases = [
        rng.uniform(-np.pi, np.pi) + np.tensordot(rng.standard_normal(len(modes)), modes, 1)
        for _ in magnitudes
    ]
    return (magnitudes * np.exp(1j * np.stack(phases))).astype(np.complex64)
