"""Image quality, for one (H, W, C) image or each of a stack."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import ndimage

IMAGE = (-3, -2, -1)
WINDOW = 7


def mae(truth: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    return np.abs(_difference(truth, estimate)).mean(IMAGE)


def psnr(
    truth: np.ndarray,
    estimate: np.ndarray,
    span: float | np.ndarray,
    inside: np.ndarray | None = None,
) -> np.ndarray:
    """In decibels, at most 200. `span` is the data's range; `inside` limits it to a region."""
    error = _difference(truth, estimate) / _each(span)
    return -10 * np.log10(np.maximum(_mean(error**2, inside), 1e-20))


def ssim(
    truth: np.ndarray,
    estimate: np.ndarray,
    span: float | np.ndarray,
    inside: np.ndarray | None = None,
) -> np.ndarray:
    """Wang et al. (2004) with a uniform 7x7 window, as scikit-image and fastMRI compute it."""
    x, y = (np.asarray(image, np.float64) / _each(span) for image in (truth, estimate))
    sides = [min(WINDOW, side - 1 + side % 2) for side in x.shape[-3:-1]]
    whole: Any = (
        ...,
        *(slice(s // 2, n - s // 2) for s, n in zip(sides, x.shape[-3:], strict=False)),
        slice(None),
    )

    def local(image: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(image, sides, axes=(-3, -2))[whole]

    mx, my, unbias = local(x), local(y), np.prod(sides) / max(np.prod(sides) - 1, 1)
    variances = unbias * (local(x * x + y * y) - mx**2 - my**2)
    covariance = unbias * (local(x * y) - mx * my)
    luminance = (2 * mx * my + 0.01**2) / (mx**2 + my**2 + 0.01**2)
    structure = (2 * covariance + 0.03**2) / (variances + 0.03**2)
    return _mean(luminance * structure, None if inside is None else inside[whole])


def gcnr(image: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """One less the overlap of two masked regions' histograms, on 256 shared bins."""
    regions = image[first], image[second]
    bins = np.histogram_bin_edges(np.concatenate(regions), 256)
    return float(1 - np.minimum(*(np.histogram(r, bins)[0] / r.size for r in regions)).sum())


def quality(truth: np.ndarray, estimate: np.ndarray, span: float | None) -> dict[str, np.ndarray]:
    """MAE in the data's units and on [-1, 1], PSNR and SSIM. The span defaults to each peak."""
    peaks = truth.max(IMAGE).astype(np.float64)
    spans = np.where(peaks > 0, peaks, 1) if span is None else span
    error = mae(truth, estimate)
    return {
        "mae": error,
        "mae_normalised": 2 * error / spans,
        "psnr": psnr(truth, estimate, spans),
        "ssim": ssim(truth, estimate, spans),
    }


def mean_and_error(values: np.ndarray) -> tuple[float, float]:
    """The mean and its standard error."""
    values = np.ravel(values)
    spread = values.std(ddof=1) if len(values) > 1 else 0.0
    return float(values.mean()), float(spread / np.sqrt(len(values)))


def summarised(scores: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The means and standard errors, as summary.json has them. Those of no scores are None."""
    pairs = {name: mean_and_error(s) if len(s) else (None, None) for name, s in scores.items()}
    return {
        "metrics": {name: mean for name, (mean, _) in pairs.items()},
        "standard_errors": {name: error for name, (_, error) in pairs.items()},
    }


def _difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.subtract(a, b, dtype=np.result_type(a, b, np.float64))


def _each(span: float | np.ndarray) -> np.ndarray:
    return np.asarray(span, np.float64)[..., None, None, None]


def _mean(values: np.ndarray, inside: np.ndarray | None) -> np.ndarray:
    return np.mean(values, IMAGE, where=True if inside is None else inside)
