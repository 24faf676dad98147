"""Error bars that check themselves: each value was predicted before it was told."""

from statistics import NormalDist

import numpy as np
from scipy import ndimage

from ads.acquire.driver import Driver, Standing
from ads.loop import Loop
from ads.ops.backend import Tensor, to_device, to_numpy
from ads.ops.splines import interpolated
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
    return wide, {"widening": sizes.astype(np.float32), "contradicted": contradicted}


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
