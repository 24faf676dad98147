"""Which candidate to measure next."""

from collections.abc import Callable

import numpy as np

from ads.errors import lookup
from ads.policies import adaptive, fixed
from ads.policies.base import Belief, Design, FixedPolicy, Policy
from ads.sensing import Cells

__all__ = ["POLICIES", "Belief", "Design", "FixedPolicy", "Policy", "PolicyLike", "make_policy"]

PolicyLike = str | Policy | np.ndarray | Callable[[np.ndarray, np.ndarray], np.ndarray]

POLICIES: dict[str, Policy] = {
    policy.name: policy
    for policy in (
        adaptive.Disagreement(adaptive.entropy, "entropy"),
        adaptive.Disagreement(adaptive.mixture_entropy, "mixture-entropy"),
        adaptive.Disagreement(adaptive.variance, "variance"),
        adaptive.Disagreement(adaptive.variance, "gas", fresh_samples=True),
        adaptive.Disagreement(adaptive.variance, "adasense", fresh_samples=True),
        adaptive.Disagreement(adaptive.mixture_entropy, "van-de-camp", fresh_samples=True),
        fixed.Ranked(fixed.random, "random"),
        fixed.Ranked(fixed.data_variance, "data-variance"),
        fixed.Ranked(fixed.equispaced, "equispaced"),
        fixed.Ranked(fixed.low_to_high, "low-to-high"),
        fixed.Ranked(fixed.fastmri, "fastmri"),
    )
}


def make_policy(policy: PolicyLike, cells: Cells) -> Policy:
    """From a name, a `Policy`, a scoring function or a mask."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, str):
        return lookup(POLICIES, policy, "policy")
    return adaptive.FunctionPolicy(policy) if callable(policy) else fixed.MaskPolicy(policy, cells)
