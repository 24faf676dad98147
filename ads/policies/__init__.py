"""Which candidate to measure next."""

from ads.policies.base import Belief, Design, FixedPolicy, Policy

__all__ = ["Belief", "Design", "FixedPolicy", "Policy"]
