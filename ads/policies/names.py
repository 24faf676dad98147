"""The policies by name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ads.errors import lookup
from ads.ops.entropy import mixture_entropy
from ads.policies import fixed
from ads.policies.adaptive import Entropy, Variance
from ads.policies.base import Policy
from ads.policies.function import FunctionPolicy
from ads.sensing import Cells

PolicyLike = str | Policy | np.ndarray | Callable[..., Any]

POLICIES: dict[str, Policy] = {
    policy.name: policy
    for policy in (
        Entropy(),
        Entropy(mixture_entropy, "mixture-entropy"),
        Variance(),
        Variance("gas", fresh_samples=True),
        Variance("adasense", fresh_samples=True),
        Entropy(mixture_entropy, "van-de-camp", fresh_samples=True),
        fixed.Ranked(fixed.random, "random"),
        fixed.Ranked(fixed.data_variance, "data-variance"),
        fixed.Ranked(fixed.equispaced, "equispaced"),
        fixed.Ranked(fixed.halton, "halton"),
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
    return FunctionPolicy(policy) if callable(policy) else fixed.MaskPolicy(policy, cells)
