"""Measuring, on validation data, what a prior's results need: their scale and their error bars."""

from dataclasses import replace
from math import prod
from statistics import NormalDist

import numpy as np

from ads.acquire.plan import make_plan
from ads.acquire.simulation import run
from ads.acquire.uncertainty import TYPICAL_FACTOR, foreground
from ads.ops.units import as_complex, brightness
from ads.priors.base import Prior
from ads.sensing.phase import with_smooth_phase
from ads.training.data import TrainingData

COVERAGE = 0.9
CALIBRATION_PIXELS = 2**14
SHARES = {
    "pixels": (0.01, 0.06, 0.25),
    "columns": (0.06, 0.25, 0.5),
    "boxes:4": (0.05, 0.2, 0.5),
    "kspace-lines": (0.125, 0.25, 0.5),
}


def calibrated(prior: Prior, data: TrainingData) -> Prior:
    """`prior`, with the factors that make 90% intervals hold 90% of the validation truth."""
    if prior.any_picture:
        return prior  # each acquisition calibrates itself
    fast = {name: getattr(data.recipe, name) for name in ("fast_steps", "fast_particles")}
    prior = replace(prior, calibration={name: n for name, n in fast.items() if n})
    rng = np.random.default_rng(data.recipe.seed)
    count = data.recipe.calibrate
    if count is None:
        count = int(np.clip(CALIBRATION_PIXELS // prod(prior.shape[:2]), 2, 16))
    signals = data.prepared(np.sort(rng.permutation(data.validation)[: max(count, 64)]))
    if prior.is_complex:
        magnitudes_only = signals.shape[-1] == 1
        signals = (
            with_smooth_phase((signals[..., 0] + 1) / 2)[..., None]
            if magnitudes_only
            else as_complex(signals)
        )
        prior.calibration["brightness"] = float(np.median([brightness(abs(x)) for x in signals]))
    measures = ["kspace-lines"] if prior.is_complex else ["pixels", "columns", "boxes:4"]
    for measure in measures[: 1 if prior.shape[0] == 1 else 3] if count else ():
        sensor = make_plan(prior, measure, 1).sensor
        # A mixture fits in seconds, but its steps are slow, so it gets one budget.
        shares = SHARES[measure][1:2] if data.recipe.network == "mixture" else SHARES[measure]
        budgets = sorted({max(round(share * sensor.cells.count), 1) for share in shares})
        chosen = signals[rng.permutation(len(signals))[:count]]
        factors = [_factor(prior, chosen, measure, budget) for budget in budgets]
        kind = sensor.kind
        prior.calibration[f"{kind}_shares"] = [budget / sensor.cells.count for budget in budgets]
        prior.calibration[f"{kind}_factors"] = factors
    return prior


def _factor(prior: Prior, signals: np.ndarray, measure: str, budget: int) -> float:
    result = run(prior, signals, measure, budget, value_range=(-1, 1), seed=range(len(signals)))
    truth = np.abs(signals) if prior.is_complex else signals
    judged = foreground(truth) & (result.std > 0)
    if not judged.any():
        return TYPICAL_FACTOR
    needed = np.quantile(np.abs(result.image - truth)[judged] / result.std[judged], COVERAGE)
    return round(TYPICAL_FACTOR * float(needed) / NormalDist().inv_cdf(0.5 + COVERAGE / 2), 3)
