"""The guidance rules by name, with where their particles start and the settings that they read."""

from collections.abc import Callable
from typing import Any, NamedTuple

from keras import ops

from ads.errors import lookup
from ads.ops.backend import Tensor
from ads.ops.fourier import stationary_filter
from ads.sampling import backfitting, guidance, latent
from ads.sampling.completion import completion
from ads.sampling.model import Model, Particles, Tick
from ads.sensing import Measured

Step = Callable[[Model, Tensor, Measured, Tick], Particles]
# From unit noise and the first level to particles.
Start = Callable[[Model, Tensor, Tensor], Tensor]


def from_gaussian(model: Model, noise: Tensor, level: Tensor) -> Tensor:
    """Starting from the data's own Gaussian saves the steps that would only find it."""
    gain = ops.sqrt(ops.add(model.spectrum, level**2))
    return ops.add(model.mean, stationary_filter(noise, gain, model.colours))


def from_noise(model: Model, noise: Tensor, level: Tensor) -> Tensor:
    """The paper's start: x_T is unit noise, and u is x_T over the signal rate."""
    return noise * ops.sqrt(1 + level**2)


def from_clean_draws(model: Model, noise: Tensor, level: Tensor) -> Tensor:
    return from_gaussian(model, noise, 0 * level)


def from_zero(model: Model, noise: Tensor, level: Tensor) -> Tensor:
    return 0 * noise


class Rule(NamedTuple):
    """With no `start`, the schedule's is taken. `latent` rules are for latent priors."""

    step: Step
    reads: tuple[str, ...] = ()
    start: Start | None = None
    latent: bool = False


OPTIONAL_SETTINGS = ("weight", "weights", "iterations", "hints", "squared", "glue")
RULES = {
    "gaussian": Rule(guidance.gaussian, ("weight", "weights", "iterations", "hints")),
    "dps": Rule(guidance.dps, ("weight", "weights", "squared")),
    "moment-matching": Rule(guidance.moment_matching, ("weight", "weights", "iterations")),
    "ddrm": Rule(guidance.ddrm),
    "none": Rule(guidance.unguided),
    "backfitting": Rule(backfitting.backfitting, start=from_zero),
    "completion": Rule(completion),
    "psld": Rule(latent.psld, ("weight", "weights", "squared", "glue"), latent=True),
    "langevin": Rule(latent.langevin, ("weight", "weights"), from_clean_draws, latent=True),
}
STARTS: dict[str, Start] = {"geometric": from_gaussian, "cosine": from_noise}


def named(guidance: Any) -> Any:
    """One of our rules by its name, however it was given; any other as it is."""
    return next((name for name, rule in RULES.items() if rule.step is guidance), guidance)


def rule_of(guidance: str | Step) -> Rule:
    if callable(guidance):
        return Rule(guidance, OPTIONAL_SETTINGS)
    return lookup(RULES, guidance, "guidance")
