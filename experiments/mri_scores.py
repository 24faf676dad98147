"""Scoring MRI methods on (N, coils, H, W) k-space."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage

from ads.acquire.plan import make_plan
from ads.baselines import l1_wavelet, zero_filled
from ads.metrics import psnr, ssim
from experiments.evaluation import Row, costs, loaded
from experiments.sweep import Arrays

LINES = "kspace-lines"
L1_WEIGHTS = (0.002, 0.01, 0.05)
COLUMNS = {
    "SSIM": ("ssim", 2),
    "PSNR": ("psnr", 2),
    "SSIM in the head": ("ssim_inside", 2),
    "PSNR in the head": ("psnr_inside", 2),
}


def score_diffusion(row: Row, kspace: np.ndarray, seeds: list[int]) -> Arrays:
    result = row.run(kspace, seeds, kspace=True)
    return scored(kspace, result.magnitude, result.mask) | costs(result)


def score_zero_filled(row: Row, kspace: np.ndarray, seeds: list[int]) -> Arrays:
    return _classical(row, kspace, seeds, zero_filled)


def score_l1_wavelet(row: Row, kspace: np.ndarray, seeds: list[int]) -> Arrays:
    """With the weight that scores best on these very slices, which flatters this baseline."""
    tries = (_classical(row, kspace, seeds, partial(l1_wavelet, weight=w)) for w in L1_WEIGHTS)
    return max(tries, key=lambda arrays: arrays["ssim"].mean())


def baseline_rows(prior: str, budget: int) -> list[Row]:
    methods = {
        "zero filling, low-to-high": (score_zero_filled, "low-to-high"),
        "zero filling, fastmri": (score_zero_filled, "fastmri"),
        "L1-wavelet, fastmri": (score_l1_wavelet, "fastmri"),
    }
    return [Row(name, LINES, budget, prior, f, {"policy": p}) for name, (f, p) in methods.items()]


def scored(kspace: np.ndarray, magnitude: np.ndarray, mask: np.ndarray) -> Arrays:
    """SSIM times 100, and PSNR, each over its own slice's range; and both inside the subject."""
    truth = np.stack([zero_filled(slice_) for slice_ in kspace])
    peak = truth.max((1, 2))
    inside = np.stack([_subject(image) for image in truth])[..., None]
    pair = truth[..., None], magnitude[..., None], peak
    return {
        "ssim": 100 * ssim(*pair),
        "psnr": psnr(*pair),
        "ssim_inside": 100 * ssim(*pair, inside),
        "psnr_inside": psnr(*pair, inside),
        "mask": mask,
        "image": (magnitude / peak[:, None, None]).astype(np.float16),
        "calls": np.zeros(len(truth)),
    }


def _subject(image: np.ndarray) -> np.ndarray:
    return ndimage.binary_fill_holes(ndimage.gaussian_filter(image, 1.5) > 0.08 * image.max())


def _classical(
    row: Row, kspace: np.ndarray, seeds: list[int], method: Callable[..., np.ndarray]
) -> Arrays:
    """The masks are the very ones that the sampler gets with this policy and these seeds."""
    shape = {"shape": kspace.shape[2:], "coils": kspace.shape[1]}
    plan = make_plan(loaded(row.prior), row.measure, row.budget, **shape, **row.options)
    masks = plan.mask(np.stack([plan.opening(s, plan.allowed, plan.budget) for s in seeds]))
    return scored(
        kspace, np.stack([method(*pair) for pair in zip(kspace, masks, strict=True)]), masks
    )
