"""Searching scenes whose targets are known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from ads.acquire.inputs import InputRange, as_stack, numeric
from ads.acquire.presets import Preset
from ads.acquire.simulation import seeds_for
from ads.errors import require
from ads.io.loading import PriorLike, as_prior
from ads.ops.image import resize
from ads.tasks.discovery.evidence import Appraisal, Evidence, Strategy
from ads.tasks.discovery.reward import RewardModel
from ads.tasks.discovery.search import Discovery, SearchResult


def discover(
    prior: PriorLike,
    images: Any,
    targets: Any,
    cell: int = 4,
    budget: int | str | None = None,
    *,
    policy: str | Strategy = "joint",
    preset: Preset = "fast",
    noise: float = 0.0,
    target_class: int | None = None,
    carry: bool = False,
    seed: int | Sequence[int] = 0,
    value_range: Sequence[float] | None = None,
    record: bool = False,
    progress: bool = False,
    **options: Any,
) -> SearchResult:
    """Simulate a search of one image, or of each in a stack, for what its `targets` mask marks.

    The policy "oracle" knows the mask, and shows the most that any search could find. With
    `carry`, each scene starts from the reward model that the earlier ones left.
    """
    prior = as_prior(prior)
    stack, single = as_stack(images, prior)
    masks = _masks(targets, stack.shape[:3], target_class)
    units, shape = InputRange(stack, prior, value_range), options.get("shape") or prior.shape[:2]
    shape = shape[0], shape[1]
    if np.shape(options.get("off_limits", ())) == stack.shape[1:3]:
        options["off_limits"] = _shares(np.asarray(options["off_limits"]) != 0, shape)
    if carry:
        options.setdefault("reward", RewardModel())
    results: list[SearchResult] = []
    scenes = zip(stack, masks, seeds_for(seed, len(stack)), strict=True)
    for image, mask, own_seed in tqdm(scenes, total=len(stack), disable=None if progress else True):
        image, labels = resize(image.astype(np.float32), shape), _shares(mask, shape)
        search = Discovery(
            prior,
            cell,
            budget,
            policy=_oracle(labels) if policy == "oracle" else policy,
            preset=preset,
            noise=noise,
            seed=own_seed,
            value_range=units.span,
            record=record and not results,
            **options,
        )
        while not search.done:
            request = search.ask()
            units.saw(image[request.mask])
            search.tell(image[request.mask], labels[request.mask].mean())
        result = search.result()
        holding = np.sum((search.cells.total(labels) > 0) & search.allowed)
        success = result.fractions.sum() / max(min(len(result.order), holding), 1)
        judged = {"success": np.asarray(success), "target_cells": np.asarray(holding)}
        results.append(replace(result, target=image, labels=labels, **judged))  # type: ignore[arg-type]
    units.confirm()
    if single:
        return results[0]
    settings = results[0].settings | {"seed": np.asarray(seed).tolist()}
    return replace(SearchResult.stack(results), settings=settings)


def _shares(mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.minimum(resize(mask[..., None].astype(np.float32), shape, by_area=True)[..., 0], 1)


def _oracle(labels: np.ndarray) -> Strategy:
    def oracle(evidence: Evidence) -> Appraisal:
        fractions = evidence.belief.cells.mean(labels)
        return Appraisal(fractions, None, fractions)

    return oracle


def _masks(targets: Any, shape: tuple[int, ...], target_class: int | None) -> np.ndarray:
    labels = numeric(targets, "the target mask")
    given = labels.shape
    require(
        given in (shape, (*shape, 1)) or (shape[0] == 1 and given in (shape[1:], (*shape[1:], 1))),
        f"the target masks are {given}, and the images {shape}; give each image a mask of its size",
    )
    require(np.isfinite(labels).all(), "the target mask holds NaN; replace it with 0")
    if target_class is not None:
        return labels.reshape(shape) == target_class
    values = np.unique(labels[labels != 0])
    require(
        len(values) <= 1,
        f"the masks hold the classes {values[:8].tolist()}; choose one with target_class (--class)",
    )
    return labels.reshape(shape) != 0
