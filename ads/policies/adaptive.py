"""Policies that measure where the particles disagree."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from keras import ops

from ads.errors import require
from ads.ops import entropy
from ads.ops.backend import Tensor, reshape, vjp
from ads.policies.base import Belief, Policy
from ads.sampling.model import each_particle
from ads.sampling.settings import Settings

MOST_TASK_OUTPUTS = 64


@dataclass
class Variance(Policy):
    name: str = "variance"
    fresh_samples: bool = False
    traceable = True

    def scores(self, belief: Belief) -> Tensor:
        return belief.variance


@dataclass
class Entropy(Policy):
    """That of a mixture with one Gaussian of deviation `sigma` a particle: line 11 of ADS."""

    formula: Callable[[Tensor, Tensor], Tensor] = entropy.gmm_entropy
    name: str = "entropy"
    fresh_samples: bool = False
    sigma: float = 10.0
    traceable = True
    reads = (*Policy.reads, "policy_sigma")

    def scores(self, belief: Belief) -> Tensor:
        # These are the expected squared distances between draws from two particles' components.
        distances = entropy.pairwise_distances(belief.predictions)
        return self.formula(
            distances + belief.within[:, :, None] + belief.within[:, None], self.sigma
        )

    def under(self, settings: Settings) -> Policy:
        return replace(self, sigma=settings.policy_sigma)


@dataclass
class Task(Policy):
    """To first order, the variance of `task`'s outputs that each candidate accounts for."""

    task: Callable[[Tensor], Tensor]
    name = "task"
    traceable = True

    def scores(self, belief: Belief) -> Tensor:
        def flat(signals: Tensor) -> Tensor:
            return reshape(self.task(signals), (signals.shape[0], -1))

        outputs, pullback = vjp(lambda x: each_particle(flat, x), belief.particles)
        count = outputs.shape[-1]
        require(
            count <= MOST_TASK_OUTPUTS,
            f"the task gives {count:,} numbers a signal; reduce them to {MOST_TASK_OUTPUTS}",
        )
        linear = belief.sensor.linearised(belief.particles, belief.maps)[1]
        slopes = (pullback(ops.zeros_like(outputs) + unit) for unit in ops.unstack(ops.eye(count)))
        steepness = sum(ops.mean(linear(slope) ** 2, (1, -1)) for slope in slopes)
        return belief.variance * belief.cells.mean(steepness)


def task_policy(task: Callable[[Tensor], Tensor]) -> Policy:
    """Measure for a task: each candidate's variance, times the task's squared gradient there.

    `task` is in `keras.ops`, from (N, H, W, C) signals in [-1, 1] to (N,) or (N, K) numbers.
    """
    require(callable(task), "the task must be a function of signals, or a Keras model")
    return Task(task)
