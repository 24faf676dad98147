"""Presets, and the rule that derives what they leave open from the prior and the budget."""

from dataclasses import replace

import numpy as np

from ads.errors import lookup, require
from ads.priors.base import Prior
from ads.sampling.schedule import level_of_mode
from ads.sampling.settings import Settings
from ads.sensing import Sensor

# Section 5.1 of the paper, as the authors' program runs it.
PAPER = Settings(
    steps=1000,
    particles=16,
    window=(0.0, 0.8),
    schedule="cosine",
    eta=0.0,
    guidance="dps",
    weight=1.0,
    project=False,
    damping=0.0,
    smoothing=0.0,
    temperature=1.0,
    paired=False,
)


def paper(sensor: Sensor, budget: int) -> Settings:
    if sensor.is_complex:  # section 5.3
        mri = {"steps": 10_000, "window": (0.005, 0.25), "weight": 0.85, "policy_sigma": 50}
        return PAPER.changed(mri | {"project": True})
    if sensor.cells.size != (1, 1) and 1 not in sensor.cells.grid:  # boxes, section 5.2
        steps = 400 if budget < 300 else 600
        return replace(PAPER, steps=steps, window=(10 / steps, min((10 + budget) / steps, 0.85)))
    return PAPER


def fast(sensor: Sensor, budget: int) -> Settings:
    # Undoing aliasing takes many small steps.
    return Settings(steps=64, iterations=4, smoothing=0.0) if sensor.is_complex else Settings()


PRESETS = {"fast": fast, "paper": paper}


def preset_settings(name: str, sensor: Sensor, budget: int) -> Settings:
    return lookup(PRESETS, name, "preset")(sensor, budget)


def completed(settings: Settings, prior: Prior, sensor: Sensor, budget: int) -> Settings:
    """`settings` with nothing left open."""
    require(
        settings.guidance != "ddrm" or sensor.unitary, "ddrm needs pixels or single-coil k-space"
    )
    statistics = prior.statistics.resized(sensor.signal_shape(prior))
    lowest, highest = prior.levels

    def resolved(cells: int) -> float:
        return level_of_mode(statistics.spectrum, sensor.resolved_modes(statistics, cells))

    # A pick helps only while the noise can still move the modes that it informs. So the levels
    # start above what the initial cells resolve, and the picks end at what the budget resolves.
    # Few picks settle a few large features, which take more noise to change.
    margin = np.clip(0.55 * resolved(budget) / statistics.spread, 0.6, 1.25)
    pick = settings.pick_level or float(np.clip(margin * resolved(budget), lowest, highest))
    first = min(2 * resolved(sensor.initial(budget)), 8 * statistics.spread)
    return replace(
        settings,
        first_level=settings.first_level or min(max(first, 2 * pick), highest),
        pick_level=pick,
        last_level=settings.last_level or max(min(pick / 10, 0.06 * statistics.spread), lowest),
    )
