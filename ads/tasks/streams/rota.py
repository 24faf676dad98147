"""Which candidates each frame of a stream measures."""

import numpy as np

from ads.acquire.plan import Plan
from ads.policies import POLICIES, Belief, Design, FixedPolicy
from ads.policies.choose import best, designed, spaced
from ads.policies.fixed import equispaced
from ads.priors.statistics import Statistics

# A sweep is the frames that it takes to measure every candidate once.
OVERDUE_SWEEPS = 3
AGE_POWER = 0.3
# Earlier frames fill the gaps, so picks may lie closer than in a still image.
CLOSENESS = 0.75


class Rota:
    """It counts the `frames` so far, and each candidate's `age` in frames since it was seen."""

    def __init__(self, plan: Plan, statistics: Statistics, seed: int) -> None:
        self.plan, self.statistics, self.seed = plan, statistics, seed
        self.frames, self.age = 0, np.zeros(plan.sensor.cells.count)

    def choose(self, belief: Belief | None) -> np.ndarray:
        """The next frame's picks, given any belief about the last frame."""
        plan = self.plan
        policy, free, budget = plan.policy, plan.allowed, plan.budget
        rng = np.random.default_rng([self.seed, self.frames])
        design = Design(plan.sensor, self.statistics, free, budget, rng)
        rank = policy.priorities if isinstance(policy, FixedPolicy) else equispaced
        if belief is None and len(plan.initial):
            return designed(rank, design, plan.initial)
        if policy is POLICIES["equispaced"]:
            return _rolled(designed(rank, design), free, self.frames)
        if belief is None or isinstance(policy, FixedPolicy):
            return designed(rank, design)
        oldest = best(self.age[None], free[None], max(budget // 2, 1))[0]
        overdue = oldest[self.age[oldest] >= OVERDUE_SWEEPS * free.sum() / budget]
        free[overdue] = False
        if len(overdue) == budget:
            return overdue
        scores = policy.scores(belief) * (1 + self.age) ** AGE_POWER
        count, reach = budget - len(overdue), CLOSENESS * plan.reach
        return np.concatenate([overdue, spaced(scores, free[None], count, belief.cells, reach)[0]])

    def passed(self, seen: np.ndarray | None = None) -> None:
        """A frame went by, of which these candidates were `seen`."""
        self.frames, self.age = self.frames + 1, self.age + 1
        if seen is not None:
            self.age[seen] = 0


def _rolled(comb: np.ndarray, free: np.ndarray, frame: int) -> np.ndarray:
    """The `comb` of candidates, shifted so that each frame falls between the latest ones."""
    candidates, gap = np.flatnonzero(free), -(-int(free.sum()) // len(comb))
    shifts = np.argsort(np.argsort(np.arange(gap) * (5**0.5 - 1) / 2 % 1))
    return candidates[(np.searchsorted(candidates, comb) + shifts[frame % gap]) % len(candidates)]
