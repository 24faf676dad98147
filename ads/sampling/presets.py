"""Presets, and the rule that derives what they leave open from the prior and the budget."""

from dataclasses import replace

import numpy as np

from ads.errors import lookup, require
from ads.priors.base import Prior
from ads.sampling.schedule import level_of_mode
from ads.sampling.settings import Settings
from ads.sensing import Direct, Sensor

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
)


def paper(sensor: Sensor, budget: int) -> Settings:
    if sensor.is_complex:  # section 5.3
        mri = {"steps": 10_000, "window": (0.005, 0.25), "weight": 0.85, "policy_sigma": 50}
        return PAPER.changed(mri | {"project": True})
    if sensor.cells.size != (1, 1) and 1 not in sensor.cells.grid:  # boxes, section 5.2
        steps = 400 if budget < 300 else 600
        return replace(PAPER, steps=steps, window=(10 / steps, min((10 + budget) / steps, 0.85)))
    return PAPER


PRESETS = {"fast": lambda sensor, budget: Settings(), "paper": paper}


def preset_settings(name: str, sensor: Sensor, budget: int) -> Settings:
    return lookup(PRESETS, name, "preset")(sensor, budget)


def completed(settings: Settings, prior: Prior, sensor: Sensor, budget: int) -> Settings:
    """`settings` with nothing left open."""
    can_condition = prior.conditional and isinstance(sensor, Direct)
    guidance = settings.guidance or ("conditional" if can_condition else "gaussian")
    require(
        guidance != "conditional" or can_condition,
        "conditional guidance needs a prior trained with hints, and measured pixels",
    )
    require(guidance != "ddrm" or sensor.unitary, "ddrm needs pixels or single-coil k-space")
    statistics = prior.statistics.resized(sensor.signal_shape(prior))
    lowest, highest = prior.levels

    # A pick helps only while the noise can still move the modes that it informs. So the picks
    # end at the level of the weakest mode that the budget resolves.
    resolved = level_of_mode(statistics.spectrum, sensor.resolved_modes(statistics, budget))
    pick_level = settings.pick_level or float(np.clip(0.7 * resolved, lowest, highest))
    first = max(2 * pick_level, 7 * statistics.spread)
    last = min(pick_level, max(0.05 * statistics.spread, lowest))
    return replace(
        settings,
        guidance=guidance,
        first_level=settings.first_level or min(first, highest),
        pick_level=pick_level,
        last_level=settings.last_level or last,
        damping=2.0 if settings.damping is None else settings.damping,
    )
