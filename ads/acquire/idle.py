"""Refusing a setting that would do nothing."""

from collections.abc import Mapping
from typing import Any

from ads.acquire.presets import LEVELS, Preset
from ads.errors import require
from ads.io.settings_file import with_file
from ads.policies import Policy
from ads.sampling.rules import OPTIONAL_SETTINGS, rule_of
from ads.sampling.settings import Settings

DIFFUSION = (*LEVELS, "levels", "schedule", "eta", "ancestral", "temperature", "paired")
POLICY_SETTINGS = ("policy_sigma", "smoothing", "damping", "gaps", "rounds", "opening")


def refuse_idle(
    preset: Preset,
    changes: Mapping[str, Any],
    settings: Settings,
    policy: Policy | None = None,
    more: Mapping[str, str] | None = None,
) -> None:
    """Of the `changes`, and the settings in a preset's file. `more` gives other idle ones' reasons.

    Naming the value that turns a setting off, or its plain default, claims nothing, and passes.
    """
    reasons, changes = dict(more or {}), with_file(preset, dict(changes))[1]
    for name in set(OPTIONAL_SETTINGS) - set(rule_of(settings.guidance).reads):
        reasons[name] = f"under the guidance {settings.guidance}"
    reads = () if policy is None else policy.reads
    if policy and (policy.fresh_samples or ("opening" in reads and not settings.diffuses)):
        reads = *reads, "rounds"
    for name in set(POLICY_SETTINGS) - set(reads):
        reasons[name] = (
            "where nothing is picked" if policy is None else f"under the policy {policy.name}"
        )
    if not settings.diffuses:
        reasons |= dict.fromkeys(DIFFUSION, "where each step is one pass")
    if settings.gaps:
        reasons["damping"] = "beside gaps"
    if settings.schedule == "cosine":
        reasons |= dict.fromkeys(LEVELS, "under the cosine schedule")
    if settings.levels:
        reasons |= dict.fromkeys(LEVELS, "beside levels")
    if settings.ancestral:
        reasons["eta"] = "beside ancestral"
    for name, reason in reasons.items():
        harmless = getattr(Settings, name), *[0] * (name in ("smoothing", "damping"))
        require(
            changes.get(name) is None or getattr(settings, name) in harmless,
            f"{name} would do nothing {reason}; leave it out",
        )
