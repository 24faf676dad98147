"""Error bars that check themselves: each value was predicted before it was told."""

from statistics import NormalDist

import numpy as np
from scipy import ndimage

from ads.acquire.driver import Driver, Standing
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
# Errors this many times as large as stated contradict a prior.
CONTRADICTION = 3.0
# So does this share of foreign values, once so many are measured.
FOREIGN, FEWEST = 0.1, 20


def self_checked(
    driver: Driver, finished: Standing, mean: np.ndarray, std: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The (B, H, W, C) `std` as the measurements bear it out, and the verdicts for a result."""
    plan, measured = driver.plan, to_numpy(finished.state.measured)
    errors, checked = _checks(driver, finished, measured)
    sizes = np.array([_size(e[where]) for e, where in zip(errors, checked, strict=True)])
    contradicted = sizes > CONTRADICTION
    if plan.settings.diffuses:
        # Predictions in mid-process are rough, so only a gross miss overrules the calibration.
        sizes = np.where(contradicted, sizes, 1)
    wide = std * sizes.astype(np.float32)[:, None, None, None]
    if plan.settings.diffuses and plan.sensor.direct and finished.taken:
        values, mask = measured.values[:, 0], measured.mask[:, 0, ..., 0] > 0
        for i in np.flatnonzero(mask.any((1, 2))):
            noise = float(np.sqrt(measured.noise_variance[i].max()))
            contradicted[i] |= _is_foreign(plan.statistics, mean[i], values[i], mask[i], noise)
            if contradicted[i]:
                wide[i] = np.hypot(std[i], _error_without_prior(mean[i], values[i], mask[i]))
                sizes[i] = np.linalg.norm(wide[i]) / (np.linalg.norm(std[i]) + 1e-9)
    return wide, {"widening": sizes.astype(np.float32), "contradicted": contradicted}


def _is_foreign(
    usual: Statistics, mean: np.ndarray, values: np.ndarray, mask: np.ndarray, noise: float
) -> bool:
    """Picks go where the prior doubts, so they seldom test what it is sure of. Two signs do.

    Many values are unheard of in its data; or it paints much of the picture with unseen ones.
    """
    seen, margin = values[mask], 0.03 + 2 * noise
    deviations = np.sqrt(usual.variance[mask] + (0.1 * usual.spread) ** 2 + noise**2)
    unheard_of = np.mean(np.abs(seen - usual.mean[mask]) > 5 * deviations)
    unseen = np.mean((mean < seen.min(0) - margin) | (mean > seen.max(0) + margin))
    return bool(mask.sum() >= FEWEST and max(unheard_of, unseen) > FOREIGN)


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


def _size(errors: np.ndarray) -> float:
    """How many times as large as stated (N, K) errors are, judged by their 90% interval."""
    if not errors.size:
        return 1.0
    found = np.quantile(np.abs(errors), COVERAGE) / NORMAL
    return float(np.clip(found, 0.2, 1e3) ** (len(errors) / (len(errors) + TRUST)))
