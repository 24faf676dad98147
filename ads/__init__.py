"""Active Diffusion Subsampling: a diffusion prior chooses each next measurement."""

from importlib import import_module
from typing import Any

from ads.errors import InputError, InputWarning
from ads.ops.backend import choose_backend

__version__ = "0.4.0"

# Names load on first use, so that `ads --help` does not wait for Keras.
_HOMES = {
    "Acquisition": "acquire.acquisition",
    "Request": "acquire.request",
    "reconstruct": "acquire.existing",
    "load_prior": "io.loading",
    "prior_from_denoiser": "io.loading",
    "latent_prior": "io.loading",
    "Belief": "policies",
    "Policy": "policies",
    "task_policy": "policies.adaptive",
    "make_plan": "acquire.plan",
    "Prior": "priors.base",
    "save_prior": "io.prior_file",
    "Result": "acquire.result",
    "read_settings": "io.settings_file",
    "Settings": "sampling.settings",
    "Cells": "sensing",
    "Sensor": "sensing",
    "run": "acquire.simulation",
    "Discovery": "tasks.discovery.search",
    "RewardModel": "tasks.discovery.reward",
    "discover": "tasks.discovery.simulation",
    "compare": "tasks.comparison.curves",
    "remove_interference": "tasks.radar.mitigation",
    "separate": "tasks.separation",
    "Separation": "tasks.separation",
    "Stream": "tasks.streams.stream",
    "dehaze": "tasks.ultrasound.dehazing",
    "distill": "training.distillation",
    "tune": "training.unfolding",
    "train": "training.train",
}
__all__ = ["InputError", "InputWarning", *_HOMES]

choose_backend()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ads' has no attribute {name!r}")
    return getattr(import_module(f"ads.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
