"""A user's function as a policy."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any

import numpy as np

from ads.errors import require
from ads.ops.backend import to_numpy
from ads.policies.base import Belief, Policy
from ads.sensing import Cells, Sensor


@dataclass
class FunctionPolicy(Policy):
    """`function(belief)` or `function(particles, mask)`, of one input's NumPy arrays.

    It returns a score for each candidate, or a map of the plane that is summed over each; or a
    tuple of those and its next memory.
    """

    function: Callable[..., Any]

    def scores(self, belief: Belief) -> tuple[np.ndarray, np.ndarray]:
        answers = [self._answer(belief.of_input(i)) for i in range(len(belief.order))]
        scores, memories = zip(*answers, strict=True)
        return np.stack(scores), np.stack(memories)

    def _answer(self, belief: Belief) -> tuple[np.ndarray, np.ndarray]:
        parameters = signature(self.function).parameters.values()
        needed = [p for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
        alone = len(needed) == 1 and needed[0].kind != Parameter.VAR_POSITIONAL
        alone = alone and not (needed[0].name == "particles" and len(parameters) > 1)
        answer = self.function(belief) if alone else self.function(_spread(belief), belief.mask)
        paired = isinstance(answer, tuple) and len(answer) == 2 and np.ndim(answer[0]) > 0
        scores, memory = answer if paired else (answer, belief.memory)
        return _by_candidate(np.asarray(scores, np.float64), belief.cells), memory


def answered(policy: Policy, belief: Belief, sensor: Sensor) -> tuple[np.ndarray, np.ndarray]:
    """The scores and next memory of a policy that runs on the host, ready for the device."""
    belief = Belief._make([*map(np.array, to_numpy(belief[:-1])), sensor])
    answer = policy.scores(belief)
    scores, memory = answer if isinstance(answer, tuple) else (answer, belief.memory)
    scores, memory = np.asarray(scores, np.float64), np.asarray(memory, np.float32)
    require(
        (scores.shape, memory.shape) == (belief.free.shape, belief.memory.shape),
        f"the policy gave scores {scores.shape[1:]} and memory {memory.shape[1:]} for an input, "
        f"which must be {belief.free.shape[1:]} and {belief.memory.shape[1:]}",
    )
    # Scores may be of any size, and the device has only float32.
    size = np.abs(np.where(np.isfinite(scores) & belief.free, scores, 0)).max(1, keepdims=True)
    with np.errstate(over="ignore"):
        return (scores / np.where(size > 0, size, 1)).astype(np.float32), memory


def _spread(belief: Belief) -> np.ndarray:
    """The particles. One or two show little doubt, so each goes a deviation up and down."""
    if len(belief.particles) > 2 or not belief.within.any():
        return belief.particles
    cells, channels = belief.cells, belief.particles.shape[-1]
    each = belief.within / cells.total(np.full(cells.shape, channels))
    deviation = np.sqrt(cells.spread(each), dtype=np.float32)[..., None]
    return np.concatenate([belief.particles + deviation, belief.particles - deviation])


def _by_candidate(scores: np.ndarray, cells: Cells) -> np.ndarray:
    if scores.shape[:2] == cells.shape and scores.ndim <= 3:
        return cells.total(scores.reshape(*cells.shape, -1).sum(-1))
    require(
        scores.shape == (cells.count,),
        f"the policy gave shape {scores.shape}; return ({cells.count},) or {cells.shape}",
    )
    return scores
