"""Classical MRI reconstructions, each from (coils, H, W) k-space to a magnitude."""

import numpy as np

from ads.errors import InputError
from ads.ops.fourier import to_image
from ads.ops.units import brightness
from ads.sensing.mri.calibration import estimate_maps


def zero_filled(kspace: np.ndarray, mask: np.ndarray | bool = True) -> np.ndarray:
    return np.linalg.norm(to_image(kspace * mask), axis=0)


def l1_wavelet(
    kspace: np.ndarray, mask: np.ndarray, weight: float = 0.004, iterations: int = 100
) -> np.ndarray:
    """SigPy's compressed sensing. `weight` is relative to the zero-filled image's brightness."""
    try:
        from sigpy.mri.app import L1WaveletRecon
    except ImportError as error:
        raise InputError("L1-wavelet needs SigPy; install the package's sigpy extra") from error
    scale = brightness(zero_filled(kspace, mask)) or 1.0
    measured = (kspace * mask / scale).astype(np.complex64)
    maps = np.ones_like(measured)
    if len(kspace) > 1:
        maps = np.moveaxis(estimate_maps(np.moveaxis(measured, 0, -1), mask), -1, 0)
    solver = L1WaveletRecon(
        measured, maps, weight, mask.astype("f"), max_iter=iterations, alpha=1.0, show_pbar=False
    )
    return scale * np.abs(solver.run())
