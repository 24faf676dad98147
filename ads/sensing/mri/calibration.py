"""Coil sensitivities and the noise floor, from the measured centre of (H, W, coils) k-space."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ads.errors import require
from ads.ops.fourier import to_image

WIDEST = 48
KERNEL = 6
THRESHOLD = 0.01
POWER_ITERATIONS = 12


def estimate_maps(kspace: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(H, W, coils) maps of unit norm, by ESPIRiT (Uecker et al., 2014).

    SigPy's needs a square calibration region, and a few centre lines are a long, narrow one.
    The maps take on the image's smooth phase, which leaves the prior a nearly real image.
    """
    require(
        mask[len(mask) // 2, mask.shape[1] // 2],
        "coil maps come from the centre of k-space: measure it first, or give coil_maps",
    )
    runs = [_central_run(mask, axis, WIDEST) for axis in (0, 1)]
    require(
        all(run.sum() > 1 or mask.any(1 - axis).sum() < 3 for axis, run in enumerate(runs)),
        "coil maps need adjacent lines at the centre of k-space; give coil_maps (--coil-maps)",
    )
    blurred = to_image(kspace * np.outer(*map(_taper, runs))[..., None], (0, 1))
    maps = _unit(blurred / (np.abs(blurred).max() or 1)).astype(np.complex64)
    response = _subspace_response(kspace[np.ix_(*runs)], estimate_noise(kspace, mask))
    rows, columns = (
        np.exp(2j * np.pi * np.outer(np.arange(n) - n // 2, np.arange(k) - k // 2) / n).astype("F")
        for n, k in zip(mask.shape, response.shape, strict=False)
    )
    for row, waves in enumerate(rows):  # a row at a time, as each pixel has a matrix of its own
        operator = np.tensordot(columns, np.tensordot(waves, response, 1), 1)
        for _ in range(POWER_ITERATIONS):
            maps[row] = _unit((operator @ maps[row][..., None])[..., 0])
    return maps


def _subspace_response(centre: np.ndarray, noise: float) -> np.ndarray:
    """The convolution, (2a - 1, 2b - 1, coils, coils), that projects patches onto their span."""
    a, b = (int(np.clip((side + 1) // 3, 1, KERNEL)) for side in centre.shape[:2])
    coils = centre.shape[2]
    patches = sliding_window_view(centre, (a, b), (0, 1)).reshape(-1, coils * a * b)
    power, directions = np.linalg.eigh(patches.T @ patches.conj())
    # Noise alone would reach the edge of the Marchenko-Pastur law.
    from_noise = (noise * np.sum(np.sqrt(patches.shape))) ** 2
    kept = directions[:, power >= np.clip(1.5 * from_noise, THRESHOLD**2 * power[-1], power[-1])]
    projection = (kept @ kept.conj().T).reshape(coils, a, b, coils, a, b)
    response = np.zeros((2 * a - 1, 2 * b - 1, coils, coils), np.complex64)
    for i, j in np.ndindex(a, b):
        response[i : i + a, j : j + b] += projection[:, i, j, :, ::-1, ::-1].transpose(2, 3, 0, 1)
    return response


def estimate_noise(kspace: np.ndarray, mask: np.ndarray) -> float:
    """A sample's noise deviation, from the quietest part of the image of the measured centre."""
    window = (
        np.outer(*(_taper(_central_run(mask, axis, max(mask.shape))) for axis in (0, 1))) * mask
    )
    if not window.any():
        return 0.0
    # Fine detail is quiet even where the subject fills the field of view.
    offsets = np.indices(mask.shape) - np.reshape(mask.shape, (2, 1, 1)) // 2
    fine = window * np.sum((offsets / np.reshape(mask.shape, (2, 1, 1))) ** 2, 0) + 1e-12 * window
    # A few lines blur the subject over the empty space beside it, but not along themselves. Under
    # real noise, the quietest position along them is never 12 times quieter than the average.
    estimates = []
    for axis in (0, 1):
        along = np.abs(to_image(kspace * mask[..., None], (axis,))) ** 2
        estimates.append(12 * along.mean((1 - axis, 2)).min() / mask.mean())
    for weights in (window, fine):
        energy = np.mean(np.abs(to_image(kspace * weights[..., None], (0, 1))) ** 2, -1)
        local = ndimage.uniform_filter(energy, [max(side // 8, 1) for side in mask.shape])
        # Where the subject leaves little room, only the very quietest place is free of it.
        quiet = min(np.quantile(local, 0.25), 6 * local.min())
        estimates.append(quiet / np.mean(weights**2))
    return float(np.sqrt(max(min(estimates), 0)))


def _central_run(mask: np.ndarray, axis: int, widest: int) -> np.ndarray:
    """Flags the unbroken run of measured samples through the centre, along one axis."""
    through = np.take(mask, mask.shape[1 - axis] // 2, 1 - axis)
    runs, middle = ndimage.label(through)[0], len(through) // 2
    return (
        through & (runs == runs[middle]) & (np.abs(np.arange(len(through)) - middle) <= widest // 2)
    )


def _taper(run: np.ndarray) -> np.ndarray:
    window = np.zeros(len(run))
    window[run] = np.hanning(run.sum() + 2)[1:-1]
    return window


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20)
