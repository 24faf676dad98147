"""From the particles' scatter to an error bar that can be trusted."""

import numpy as np
from scipy import ndimage

from ads.acquire.plan import Plan

# A few particles give a rough variance at one pixel, so its neighbours' is pooled in.
POOLING_PIXELS = 1.0
WITHIN_WEIGHT = 0.25
# For a prior that has no validation data. Calibrated priors need from 1.5 to 6.
TYPICAL_FACTOR = 3.0


def error_bar(
    plan: Plan, samples: np.ndarray, within: np.ndarray | None, exact: np.ndarray, taken: int
) -> np.ndarray:
    """The (B, H, W, C) std of (B, P, H, W, C) samples, each with any variance `within` it.

    Sharpened particles agree more than they should, by a factor that is measured when a prior is
    trained. Others get their plain deviation. The (B, H, W, 1) `exact` entries have no noise.
    """
    if within is not None and not plan.settings.diffuses:
        return np.sqrt(within[:, 0])
    between = samples.var(1)
    if not plan.settings.sharpened:
        return np.sqrt(between)
    open_ = 1 - exact if plan.sensor.direct else np.ones_like(between[..., :1])

    def pooled(planes: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(planes, POOLING_PIXELS, axes=(1, 2))

    variance = (between + pooled(between * open_) / np.maximum(pooled(open_), 1e-6)) / 2
    if within is not None:
        variance += WITHIN_WEIGHT * within.mean(1)
    return open_ * np.sqrt(variance) * _factor(plan, taken / plan.sensor.cells.count)


def foreground(truth: np.ndarray) -> np.ndarray:
    """Where (N, H, W, C) signals are not constant background, which no error bar can miss.

    The background is a signal's commonest value, if a tenth or more of the signal has it.
    """
    masks = []
    for signal in truth:
        # Resizing leaves rounding errors.
        signal = np.round(signal / (np.abs(signal).max() or 1), 5)
        values, counts = np.unique(signal, return_counts=True)
        masks.append((signal != values[counts.argmax()]) | (counts.max() < signal.size / 10))
    return np.stack(masks)


def _factor(plan: Plan, share: float) -> float:
    table, kind = plan.prior.calibration, plan.sensor.kind
    if f"{kind}_factors" not in table:
        return TYPICAL_FACTOR
    shares, factors = table[f"{kind}_shares"], table[f"{kind}_factors"]
    return float(np.interp(np.log(max(share, 1e-9)), np.log(shares), factors))
