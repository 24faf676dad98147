"""The classical methods that ours must beat.

Those for pictures take an (H, W) or (H, W, C) image, and read only what is under a mask. Those for
MRI go from (coils, H, W) k-space to a magnitude.
"""

import numpy as np
from scipy import interpolate, ndimage, sparse
from scipy.sparse.linalg import cg

from ads.errors import InputError, require
from ads.ops.fourier import to_image
from ads.ops.halton import halton_cells
from ads.ops.units import brightness
from ads.sensing.mri.calibration import estimate_maps


def halton_mask(shape: tuple[int, ...], count: int, seed: int = 0) -> np.ndarray:
    """(H, W), with `count` evenly spread pixels."""
    mask = np.zeros(shape[:2], bool)
    require(1 <= count <= mask.size, f"count is {count}; it must be from 1 to {mask.size}")
    mask.flat[halton_cells(~mask, count, seed)] = True
    return mask


def linear(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Interpolation over Delaunay triangles, and the nearest value outside them."""
    mask = np.asarray(mask) != 0
    points, values = np.argwhere(mask), image[mask].astype(float)
    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    filled = image[tuple(nearest)].astype(float)
    if np.linalg.matrix_rank(points - points[0]) < 2:
        return filled
    within = interpolate.LinearNDInterpolator(points, values)(*np.indices(mask.shape))
    return np.where(np.isnan(within), filled, within)


def biharmonic(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The surface of least bending, within the measured range.

    This is what scikit-image's `inpaint_biharmonic` finds, whose direct solver is too slow for
    large pictures.
    """
    mask = np.asarray(mask) != 0
    steps = (sparse.eye(n - 1, n, k=1) - sparse.eye(n - 1, n) for n in mask.shape[::-1])
    laplacian = sparse.kronsum(*(step.T @ step for step in steps), format="csr")
    bending, free = (laplacian @ laplacian)[~mask.ravel()], ~mask.ravel()
    system, planes = bending[:, free], linear(image, mask).reshape(mask.size, -1)
    for plane in planes.T:
        plane[free] -= cg(system, bending @ plane, rtol=1e-5, maxiter=2000)[0]
    return np.clip(planes.reshape(image.shape), image[mask].min(0), image[mask].max(0))


def edge_sampling(
    image: np.ndarray,
    count: int,
    seed: int = 0,
    rounds: int = 10,
    opening: float = 0.25,
    floor: float = 0.05,
    blur: float = 2.0,
) -> np.ndarray:
    """(H, W): Halton points, and then rounds where the slope times the squared gap is greatest.

    The slope is that of the linear interpolation so far, blurred, plus `floor` times its mean.
    The defaults are the best of 18 on validation pictures.
    """
    mask = halton_mask(image.shape, max(round(opening * count), 1), seed)
    for left in range(rounds, 0, -1):
        filled, gap = np.atleast_3d(linear(image, mask)), ndimage.distance_transform_edt(~mask)
        slopes = [np.gradient(filled, axis=axis) for axis in (0, 1) if filled.shape[axis] > 1]
        slope = np.linalg.norm(slopes, axis=(0, -1))
        slope = ndimage.gaussian_filter(slope, blur)
        scores = (slope + floor * slope.mean() + 1e-30) * gap**2
        ranked = np.argsort(-scores, axis=None, kind="stable")[: (~mask).sum()]
        wanted, blocked = (count - mask.sum()) // left, np.zeros_like(mask)
        for row, column in zip(*np.unravel_index(ranked, mask.shape), strict=True):
            if not wanted:
                break
            if not blocked[row, column]:
                mask[row, column], wanted, far = True, wanted - 1, int(gap[row, column])
                blocked[
                    max(row - far, 0) : row + far + 1, max(column - far, 0) : column + far + 1
                ] = 1
        mask.flat[ranked[~mask.flat[ranked]][:wanted]] = True  # where blocks left too few
    return mask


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
