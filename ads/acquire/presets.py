"""Presets: from a name, a file or `Settings`, and any changes, to settings with nothing open."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import lookup, require
from ads.io.settings_file import with_file
from ads.ops.backend import has_bfloat16, on_accelerator
from ads.policies import FixedPolicy, Policy
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.rules import RULES, named, rule_of
from ads.sampling.schedule import level_of_mode, noise_levels
from ads.sampling.settings import Settings
from ads.sensing import Sensor

Preset = str | Path | Settings
# A task's presets: each is settings, or makes them knowing what the user will change.
Presets = Mapping[str, Settings | Callable[[Mapping[str, Any]], Settings]]
LEVELS = ("first_level", "pick_level", "last_level")
OVER_RELAXATION = 1.5
# Chosen on validation digits, cats and brains, whose best values lie from 1 to 2.2.
DPS_REACH = 1.5
ROUNDS, OPENING = 10, 0.2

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
    precision="float32",
    damping=0.0,
    smoothing=0.0,
    temperature=1.0,
    paired=False,
)


def resolved(presets: Presets, preset: Preset, changes: Mapping[str, Any]) -> Settings:
    """Every task's settings come through here. After it, nothing knows the preset's name."""
    preset, changes = with_file(preset, dict(changes))
    base = preset if isinstance(preset, Settings) else lookup(presets, preset, "preset")
    settings = (base(changes) if callable(base) else base).changed(changes)
    return replace(settings, guidance=named(settings.guidance))


def acquisition_presets(
    prior: Prior, sensor: Sensor, policy: Policy, budget: int, task: Mapping[str, Any]
) -> Presets:
    """`task` is the settings in which a task's own `fast` differs."""
    # A decoder is not linear, so a latent prior is guided by gradients under either preset.
    latent = prior.diffused is not prior

    def paper(changes: Mapping[str, Any]) -> Settings:
        settings = replace(PAPER, guidance="psld") if latent else PAPER
        if sensor.cells.kind == "boxes":  # section 5.2
            steps = 400 if budget < 300 else 600
            window = 10 / steps, min((10 + budget) / steps, 0.85)
            settings = replace(settings, steps=steps, window=window)
        return settings.changed(sensor.preset("paper"))

    def fast(changes: Mapping[str, Any]) -> Settings:
        if prior.any_picture and named(changes.get("guidance")) in (None, "completion"):
            return _for_any_picture(sensor, policy, budget, changes)
        if latent:
            scaled = {"first_level": 3.5, "pick_level": 0.5, "last_level": 0.1, "weight": 1.5}
            spread = prior.diffused.statistics.spread
            settings = Settings(steps=100, particles=8, guidance="psld")
            return settings.changed({k: v * spread for k, v in scaled.items()}).changed(task)
        # While picks still decide large features, each should see what the last one found.
        statistics = prior.statistics.resized(sensor.signal_shape(prior))
        coarse = _resolved_level(statistics, sensor, budget) > 2 * statistics.spread
        asked = Settings().changed({name: changes.get(name) for name in ("guidance", "hints")})
        rule = rule_of(named(asked.guidance))
        long = (coarse and budget > 32) or rule is RULES["dps"]
        settings = Settings(steps=64) if long else Settings()
        hinted = asked.hints and "hints" in rule.reads and prior.conditional and sensor.direct
        if hinted and not (policy.fresh_samples or task):
            settings = _led_by_hints(settings, prior, sensor, budget)
        return settings.changed(sensor.preset("fast")).changed(task)

    return {"fast": fast, "paper": paper}


def completed(
    settings: Settings, prior: Prior, sensor: Sensor, budget: int, opening: int = 0
) -> Settings:
    """`settings` with nothing left open, for a sensor that opens with so many candidates."""
    rule = rule_of(settings.guidance)
    require(rule is not RULES["ddrm"] or sensor.unitary, "ddrm needs pixels or single-coil k-space")
    require(rule is not RULES["backfitting"], "backfitting is for ads.separate")
    require(
        callable(settings.guidance) or rule.latent == (prior.diffused is not prior),
        "latent priors, and no others, take the guidance psld or langevin",
    )
    require(settings.diffuses or prior.any_picture, "completion is for priors such as general")
    precision = "bfloat16" if on_accelerator() and has_bfloat16() else "float32"
    usual = {"smoothing": max(min(sensor.cells.size), 1.5), "precision": precision}
    if not settings.diffuses:
        return _filled(settings, usual | dict.fromkeys([*LEVELS, "damping"], 1.0))
    statistics = prior.statistics.resized(sensor.signal_shape(prior))
    lowest, highest = prior.levels
    pick = settings.pick_level or _pick_level(prior, sensor, budget)
    # The levels start above what the opening resolves.
    first = min(2 * _resolved_level(statistics, sensor, opening), 8 * statistics.spread)
    spacing = (np.prod(sensor.cells.shape) / budget) ** 0.5
    derived = {
        "first_level": min(max(first, 2 * pick), highest),
        "pick_level": pick,
        "last_level": max(min(pick / 10, 0.06 * statistics.spread), lowest),
        "weight": OVER_RELAXATION,
        "damping": min(0.85 * float(spacing), 4.0),
    }
    done = _filled(settings, usual | derived)
    if rule is RULES["dps"] and settings.weight is None and settings.weights is None:
        return done.changed(_zeta(done, prior, sensor, budget))
    return done


def _filled(settings: Settings, usual: Mapping[str, Any]) -> Settings:
    return settings.changed({k: v for k, v in usual.items() if getattr(settings, k) is None})


def _for_any_picture(
    sensor: Sensor, policy: Policy, budget: int, changes: Mapping[str, Any]
) -> Settings:
    """A step follows each request, and the first request is the Halton points of the opening."""
    asked = Settings(ROUNDS).changed({name: changes.get(name) for name in ("steps", "rounds")})
    fixed = isinstance(policy, FixedPolicy)
    steps = 1 if fixed else min(asked.rounds or asked.steps, budget)
    require(
        changes.get("steps") is None or (asked.steps == steps if fixed else not asked.rounds),
        "here a step follows each round, so steps would do nothing; leave it out",
    )
    pixels, spacing = sensor.cells.kind == "pixels", (np.prod(sensor.cells.shape) / budget) ** 0.5
    return replace(
        Settings(steps, window=(0, 1), guidance="completion", opening=max(OPENING, 1 / steps)),
        gaps=pixels and changes.get("damping") is None,
        damping=0.0 if pixels else min(float(spacing), 6.0),
    )


def _zeta(settings: Settings, prior: Prior, sensor: Sensor, budget: int) -> dict[str, Any]:
    """DPS's step sizes. A few steps must each remove the residual, whose norm they follow."""
    if settings.squared:
        return {"weight": 0.5}
    levels, spread = noise_levels(settings)[:-1], prior.statistics.spread
    # The values of one cell are alike, so they count for fewer.
    values = settings.particles * budget * prior.shape[2] * np.prod(sensor.cells.size) ** 0.5
    norms = np.sqrt(values) * levels * spread / np.hypot(levels, spread)
    return {"weight": 1.0, "weights": (DPS_REACH * norms).round(5).tolist()}


def _led_by_hints(settings: Settings, prior: Prior, sensor: Sensor, budget: int) -> Settings:
    """For a prior that learned its hints so well that it says fewer steps and particles will do.

    Its own variance then ranks picks better than two particles can, so few picks are made while
    the noise is still too high to commit the particles. They then settle coolly.
    """
    counts = {name: prior.calibration.get(f"fast_{name}") for name in ("steps", "particles")}
    if not any(counts.values()):
        return settings
    usual, spread = _pick_level(prior, sensor, budget), prior.statistics.spread
    pick = min(usual * max(1.25 * usual / spread, 1), 12 * spread)
    levels = np.clip([max(2 * pick, 12 * spread), pick, pick / 20], *prior.levels).tolist()
    own = dict(zip(LEVELS, levels, strict=True)) | {"window": (0, 0.7), "temperature": 0.3}
    return settings.changed(counts | own)


def _pick_level(prior: Prior, sensor: Sensor, budget: int) -> float:
    """A pick helps only while the noise can still move the modes that it informs."""
    statistics = prior.statistics.resized(sensor.signal_shape(prior))
    resolved = _resolved_level(statistics, sensor, budget)
    # Few picks settle a few large features, which take more noise to change.
    margin = np.interp(resolved / statistics.spread, [0.5, 2.7, 3.9], [0.6, 0.7, 1.25])
    return float(np.clip(margin * resolved, *prior.levels))


def _resolved_level(statistics: Statistics, sensor: Sensor, cells: int) -> float:
    return level_of_mode(statistics.spectrum, sensor.resolved_modes(statistics, cells))
