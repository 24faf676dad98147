"""DiffATD (NeurIPS 2025, arXiv 2505.06535), and the baselines that it is compared with."""

import numpy as np
from scipy import ndimage

from ads.tasks.discovery.evidence import Appraisal, Evidence

SIGMA = 1.0
EPSILON = 0.1
UCB_WEIGHT = 0.3


def diffatd(evidence: Evidence, kappa: float | None = None) -> Appraisal:
    """kappa * exploration + (1 - kappa) * likelihood * reward, each map scaled to [0, 1]."""
    looks, kappa = evidence.looks, evidence.kappa if kappa is None else kappa
    distances = np.stack([np.sum((looks - look) ** 2, -1) for look in looks]) / (2 * SIGMA**2)
    exploration = _unit(distances.sum((0, 1)), evidence)
    exploitation = _unit(np.exp(-distances).sum((0, 1)) * evidence.reward(looks).sum(0), evidence)
    return Appraisal(kappa * exploration + (1 - kappa) * exploitation, exploration, exploitation)


def max_ent(evidence: Evidence) -> Appraisal:
    return diffatd(evidence, kappa=1.0)


def greedy(evidence: Evidence) -> Appraisal:
    return diffatd(evidence, kappa=0.0)


def random(evidence: Evidence) -> Appraisal:
    return Appraisal(evidence.rng.random(evidence.belief.cells.count))


def epsilon_greedy(evidence: Evidence) -> Appraisal:
    return random(evidence) if evidence.rng.random() < EPSILON else greedy(evidence)


def ucb(evidence: Evidence) -> Appraisal:
    """The predicted reward, plus a bandit's bonus that shrinks with the visits nearby."""
    visits = 2 * np.pi * _blurred(evidence.on_grid(1.0))
    bonus = np.sqrt(2 * np.log(len(evidence.order) + 2) / (1 + visits))
    reward = evidence.reward(evidence.looks).mean(0)
    return Appraisal(reward + UCB_WEIGHT * bonus, bonus, reward)


def neighbour(evidence: Evidence) -> Appraisal:
    """The share of target among measured neighbours. It never looks at the image."""
    found, visits = (_blurred(evidence.on_grid(v)) for v in (evidence.fractions, 1.0))
    share = (found + 0.003) / (visits + 0.02)
    return Appraisal(share, None, share)


def _blurred(plane: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(plane, 1.0).ravel()


def _unit(scores: np.ndarray, evidence: Evidence) -> np.ndarray:
    open_scores = np.delete(scores, evidence.order)
    return (scores - open_scores.min()) / (np.ptp(open_scores) or 1.0)
