"""Presets, and the rule that derives what they leave open from the prior and the budget."""

from dataclasses import replace

import numpy as np

from ads.errors import lookup, require
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.rules import LATENT_RULES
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


def paper(prior: Prior, sensor: Sensor, budget: int) -> Settings:
    if sensor.is_complex:  # section 5.3
        mri = {"steps": 10_000, "window": (0.005, 0.25), "weight": 0.85, "policy_sigma": 50}
        return PAPER.changed(mri | {"project": True})
    if sensor.cells.size != (1, 1) and 1 not in sensor.cells.grid:  # boxes, section 5.2
        steps = 400 if budget < 300 else 600
        return replace(PAPER, steps=steps, window=(10 / steps, min((10 + budget) / steps, 0.85)))
    return PAPER


def fast(prior: Prior, sensor: Sensor, budget: int) -> Settings:
    if sensor.is_complex:  # undoing aliasing takes many small steps
        return Settings(steps=64, iterations=4, smoothing=0.0, damping=2.0)
    # While picks still decide large features, each should see what the last one found.
    statistics = prior.statistics.resized(sensor.signal_shape(prior))
    coarse = _resolved_level(statistics, sensor, budget) > 2 * statistics.spread
    return Settings(steps=64) if coarse and budget > 32 else Settings()


PRESETS = {"fast": fast, "paper": paper}


def preset_settings(name: str, prior: Prior, sensor: Sensor, budget: int) -> Settings:
    settings = lookup(PRESETS, name, "preset")(prior, sensor, budget)
    if prior.diffused is prior:
        return settings
    # A decoder is not linear, so a latent prior is guided by gradients under either preset.
    if name == "paper":
        return replace(settings, guidance="psld")
    scaled = {"first_level": 3.5, "pick_level": 0.5, "last_level": 0.1, "weight": 1.5}
    spread = prior.diffused.statistics.spread
    settings = Settings(steps=100, particles=8, guidance="psld")
    return settings.changed({k: v * spread for k, v in scaled.items()})


def completed(settings: Settings, prior: Prior, sensor: Sensor, budget: int) -> Settings:
    """`settings` with nothing left open."""
    require(
        settings.guidance != "ddrm" or sensor.unitary, "ddrm needs pixels or single-coil k-space"
    )
    require(settings.guidance != "backfitting", "backfitting is for ads.separate")
    require(
        (settings.guidance in LATENT_RULES) == (prior.diffused is not prior),
        f"latent priors, and no others, take the guidance {' or '.join(LATENT_RULES)}",
    )
    statistics = prior.statistics.resized(sensor.signal_shape(prior))
    lowest, highest = prior.levels
    resolved = _resolved_level(statistics, sensor, budget)
    # A pick helps only while the noise can still move the modes that it informs. So the levels
    # start above what the initial cells resolve, and the picks end at what the budget resolves.
    # Few picks settle a few large features, which take more noise to change.
    margin = np.interp(resolved / statistics.spread, [0.5, 2.7, 3.9], [0.6, 0.7, 1.25])
    pick = settings.pick_level or float(np.clip(margin * resolved, lowest, highest))
    first = min(
        2 * _resolved_level(statistics, sensor, sensor.initial(budget)), 8 * statistics.spread
    )
    spacing = (np.prod(sensor.cells.shape) / budget) ** 0.5
    derived = {
        "damping": min(0.85 * float(spacing), 4.0),
        "smoothing": max(min(sensor.cells.size), 1.5),
    }
    return replace(
        settings.changed({k: v for k, v in derived.items() if getattr(settings, k) is None}),
        first_level=settings.first_level or min(max(first, 2 * pick), highest),
        pick_level=pick,
        last_level=settings.last_level or max(min(pick / 10, 0.06 * statistics.spread), lowest),
    )


def _resolved_level(statistics: Statistics, sensor: Sensor, cells: int) -> float:
    return level_of_mode(statistics.spectrum, sensor.resolved_modes(statistics, cells))
