"""Which candidates each frame of a stream measures."""

from dataclasses import replace

import numpy as np

from ads.acquire.driver import NOT_FINITE
from ads.acquire.plan import Plan
from ads.errors import require
from ads.loop import Loop, State
from ads.ops.backend import Tensor, to_numpy
from ads.ops.program import compiled
from ads.policies import Belief, Design, FixedPolicy
from ads.policies.choose import lifted
from ads.policies.fixed import designed, equispaced
from ads.policies.function import answered
from ads.policies.names import POLICIES

# A sweep is the frames that it takes to measure every candidate once.
OVERDUE_SWEEPS = 3
AGE_POWER = 0.3
# Earlier frames fill the gaps, so picks may lie closer than in a still image.
CLOSENESS = 0.75


class Scheduler:
    """It counts the `frames` so far, and each candidate's `age` in frames since it was seen."""

    def __init__(self, plan: Plan, seed: int) -> None:
        self.plan, self.seed, self.allowed = plan, seed, plan.allowed
        self.frames, self.age = 0, np.zeros(plan.sensor.cells.count, np.float32)
        self.memory = np.asarray(plan.policy.first_memory(plan.sensor.cells), np.float32)[None]
        loop = plan.loop
        picker = replace(loop.picker, most=plan.budget, damping=CLOSENESS * loop.picker.damping)
        loop = replace(loop, picker=picker).traced()
        self._belief, self._picks = compiled(_belief, loop), compiled(_picks, loop)

    def choose(self, last: State | None) -> np.ndarray:
        """The next frame's picks, given the state of any last frame."""
        plan, free = self.plan, self.allowed.copy()
        policy, budget = plan.policy, plan.budget
        if last is None or isinstance(policy, FixedPolicy):
            rng = np.random.default_rng([self.seed, self.frames])
            design = Design(plan.sensor, plan.prior, free, budget, rng)
            rank = policy.priorities if isinstance(policy, FixedPolicy) else equispaced
            if last is None and len(plan.initial):
                return designed(rank, design, plan.initial)
            comb = designed(rank, design)
            return _rolled(comb, free, self.frames) if policy is POLICIES["equispaced"] else comb
        oldest = np.argsort(-self.age * free, kind="stable")[: max(budget // 2, 1)]
        overdue = oldest[free[oldest] & (self.age[oldest] >= OVERDUE_SWEEPS * free.sum() / budget)]
        free[overdue], count = False, budget - len(overdue)
        last, answer = last._replace(memory=self.memory), None
        if not policy.traceable:
            answer = answered(policy, self._belief(last, free[None]), plan.sensor)
        urgency = (1 + self.age) ** np.float32(AGE_POWER)
        picks, self.memory = self._picks(last, free[None], answer, urgency, np.int32(count))
        picks = to_numpy(picks)[0, :count]
        require((picks >= 0).all(), NOT_FINITE)
        return np.concatenate([overdue, picks])

    def passed(self, seen: np.ndarray | None = None) -> None:
        """A frame went by, of which these candidates were `seen`."""
        self.frames, self.age = self.frames + 1, self.age + 1
        if seen is not None:
            self.age[seen] = 0


def _belief(loop: Loop, last: State, free: Tensor) -> Belief:
    return loop.belief(last)._replace(free=free, sensor=None)


def _picks(
    loop: Loop, last: State, free: Tensor, answer: Tensor, urgency: Tensor, count: Tensor
) -> tuple[Tensor, Tensor]:
    if answer is None:
        answer = loop.policy.scores(loop.belief(last)._replace(free=free))
    scores, memory = answer if isinstance(answer, tuple) else (answer, last.memory)
    scores = lifted(loop.picker.smoothed(scores, free), free)
    return loop.picker.picks(scores * urgency, free, count), memory


def _rolled(comb: np.ndarray, free: np.ndarray, frame: int) -> np.ndarray:
    """The `comb` of candidates, shifted so that each frame falls between the latest ones."""
    candidates, gap = np.flatnonzero(free), -(-int(free.sum()) // len(comb))
    shifts = np.argsort(np.argsort(np.arange(gap) * (5**0.5 - 1) / 2 % 1))
    return candidates[(np.searchsorted(candidates, comb) + shifts[frame % gap]) % len(candidates)]
