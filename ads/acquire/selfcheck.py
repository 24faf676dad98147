"""Error bars that check themselves: each value was predicted before it was told."""

import warnings
from statistics import NormalDist

import numpy as np
from scipy import ndimage

from ads.acquire.driver import Driver, Standing
from ads.errors import InputWarning
from ads.loop import Loop
from ads.ops.backend import Tensor, to_device, to_numpy
from ads.priors.statistics import Statistics
from ads.sampling.sampler import Chain
from ads.sensing import Measured

COVERAGE = 0.9
NORMAL = NormalDist().inv_cdf(0.5 + COVERAGE / 2)
# The prior's own claim counts for as much as so many checks.
TRUST = 20
# Every so many candidates one is left out and predicted, where all came at once.
LEFT_OUT = 10
# Picks test the places in most doubt. On validation pictures, the rest need this much more.
ELSEWHERE = 1.12
# Errors this many times as large as stated contradict a prior.
CONTRADICTION = 3.0
# So does this share of foreign values, once so many values and picks are measured.
FOREIGN, FEWEST, FEWEST_PICKS = 0.1, 20, 6


def self_checked(
    driver: Driver, finished: Standing, mean: np.ndarray, std: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The (B, H, W, C) `std` as the measurements bear it out, and the verdicts for a result."""
    plan, measured = driver.plan, to_numpy(finished.state.measured)
    sizes = _sizes(*_checks(driver, finished, measured))
    contradicted = sizes > CONTRADICTION
    if plan.settings.diffuses:
        # Predictions in mid-process are rough, so only a gross miss overrules the calibration.
        sizes = np.where(contradicted, sizes, 1)
    else:
        sizes = sizes * np.float32(ELSEWHERE if finished.taken > plan.due[0] else 1)
        # Errors below those stated may only mean that the noise was overstated.
        noisy = (measured.mask * measured.noise).any((1, 2, 3, 4))
        sizes = np.where(noisy, np.maximum(sizes, 1), sizes)
        if not shows_contrast(measured).all():
            words = "too few of the measured values differ for error bars to be set; measure more"
            warnings.warn(words, InputWarning, stacklevel=2)
    wide = std * sizes[:, None, None, None]
    if plan.settings.diffuses and plan.sensor.direct:
        if finished.taken >= FEWEST_PICKS:
            contradicted |= _is_foreign(plan.statistics, mean, measured)
        for i in np.flatnonzero(contradicted):
            values, mask = measured.values[i, 0], measured.mask[i, 0, ..., 0] > 0
            wide[i] = np.hypot(std[i], _error_without_prior(mean[i], values, mask))
            sizes[i] = np.linalg.norm(wide[i]) / (np.linalg.norm(std[i]) + 1e-9)
    return wide, {"widening": sizes, "contradicted": contradicted}


def shows_contrast(measured: Measured) -> np.ndarray:
    """(B,). A prior for any picture takes its whole scale from values that differ."""
    values, mask, plane = measured.values[:, 0], measured.mask[:, 0] > 0, (1, 2)
    highest = values.max(plane, where=mask, initial=-np.inf)
    differ = (highest > values.min(plane, where=mask, initial=np.inf)).any(-1)
    return differ & (mask.sum((1, 2, 3)) >= FEWEST)


def _is_foreign(usual: Statistics, mean: np.ndarray, measured: Measured) -> np.ndarray:
    """(B,). Picks go where the prior doubts, so they seldom test what it is sure of. Two signs do.

    Many values are unheard of in its data; or it paints much of the picture with unseen ones.
    """
    values, mask = measured.values[:, 0], measured.mask[:, 0] > 0
    noise, count = measured.noise_variance[:, 0], mask.sum((1, 2, 3))
    far = (values - usual.mean) ** 2 > 5**2 * (usual.variance + (0.1 * usual.spread) ** 2 + noise)
    unheard_of = np.sum(far & mask, (1, 2, 3)) / np.maximum(count * values.shape[-1], 1)
    margin = 0.03 + 2 * np.sqrt(noise)
    lowest = np.where(mask, values - margin, np.inf).min((1, 2), keepdims=True)
    highest = np.where(mask, values + margin, -np.inf).max((1, 2), keepdims=True)
    unseen = np.mean((mean < lowest) | (mean > highest), (1, 2, 3))
    return (count >= FEWEST) & (np.maximum(unheard_of, unseen) > FOREIGN)


def _error_without_prior(mean: np.ndarray, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """How far (H, W, C) `mean` may be off, if only nearness to a measured value can be trusted."""
    gap, nearest = ndimage.distance_transform_edt(~mask, return_indices=True)
    apart = (1 - np.exp(-gap / 4))[..., None] * values[mask].var(0)
    return np.sqrt((mean - values[tuple(nearest)]) ** 2 + apart)


def _checks(driver: Driver, finished: Standing, measured: Measured) -> tuple[np.ndarray, ...]:
    """Standardised (B, H, W, K) errors, and the (B, H, W) entries that have them."""
    plan, order, mask = driver.plan, finished.order, measured.mask[:, 0, ..., 0] > 0
    if finished.taken > plan.due[0] or plan.settings.diffuses:
        late = order[:, (finished.taken + plan.due[0]) // 2 :]
        return to_numpy(finished.state.errors)[:, 0], plan.mask(late) & mask
    left_out = plan.mask(order[:, LEFT_OUT // 2 :: LEFT_OUT]) & mask
    kept = np.float32(1) - left_out[:, None, ..., None]
    fewer = to_device(measured._replace(values=measured.values * kept, mask=measured.mask * kept))
    chain = driver.sampler.step(finished.state.chain, fewer)
    return to_numpy(driver.program(_errors)(chain, finished.state.measured))[:, 0], left_out


def _errors(loop: Loop, chain: Chain, measured: Measured) -> Tensor:
    return loop.sampler.errors(chain, measured, measured.values)


def _sizes(errors: np.ndarray, checked: np.ndarray) -> np.ndarray:
    """(B,): how many times as large as stated the errors are, judged by their 90% interval."""
    count = checked.sum((1, 2))
    falling = -np.sort(-np.abs(errors * checked[..., None]).reshape(len(errors), -1))
    place = ((1 - COVERAGE) * count * errors.shape[-1]).astype(int)
    found = np.clip(falling[np.arange(len(errors)), place] / NORMAL, 0.2, 1e3)
    return (found ** (count / (count + TRUST))).astype(np.float32)
