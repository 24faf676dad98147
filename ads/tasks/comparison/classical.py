"""The rivals that need no prior, as results like ours."""

from collections.abc import Sequence

import numpy as np

from ads import baselines
from ads.acquire.result import Result

CLASSICAL = tuple(
    f"{picks}, {estimate}"
    for picks in ("Halton", "edge sampling")
    for estimate in ("linear", "biharmonic")
)


def classical_results(
    like: Result, planes: np.ndarray, budget: int, seeds: Sequence[int]
) -> dict[str, Result]:
    """Each rival on the (N, H, W, C) `planes` that the instrument of a stacked result reported."""
    pairs = list(zip(planes, seeds, strict=True))
    halton = np.stack([baselines.halton_mask(x.shape, budget, seed) for x, seed in pairs])
    edges = np.stack([baselines.edge_sampling(x, budget, seed) for x, seed in pairs])
    methods = [(m, f) for m in (halton, edges) for f in (baselines.linear, baselines.biharmonic)]
    results = {}
    for name, (masks, estimate) in zip(CLASSICAL, methods, strict=True):
        mean = np.stack(list(map(estimate, planes, masks)))
        order = np.stack([np.flatnonzero(mask) for mask in masks])
        known = {"target": like.target, "value_range": like.value_range}
        results[name] = Result(mean, np.nan * mean, mean[:, None], masks, order, **known)  # type: ignore[arg-type]
    return results
