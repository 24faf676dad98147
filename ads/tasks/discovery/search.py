"""Ask and tell, one cell at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ads.acquire.acquisition import Acquisition
from ads.acquire.inputs import numeric
from ads.acquire.plan import Plan
from ads.acquire.presets import Preset
from ads.acquire.request import Request
from ads.acquire.result import Result
from ads.errors import lookup, require
from ads.fields import convert
from ads.io.loading import PriorLike, as_prior
from ads.policies import Belief, Policy
from ads.sensing import Cells
from ads.tasks.discovery import published
from ads.tasks.discovery.evidence import Appraisal, Evidence, Strategy
from ads.tasks.discovery.joint import Joint
from ads.tasks.discovery.reward import RewardModel

# A strategy reads each answer at once, so the particles need no step for every pick.
FAST = {"steps": 32, "particles": 4}
STRATEGIES: dict[str, Strategy] = {
    "joint": Joint(),
    "diffatd": published.diffatd,
    "max-ent": published.max_ent,
    "greedy": published.greedy,
    "ucb": published.ucb,
    "epsilon-greedy": published.epsilon_greedy,
    "neighbour": published.neighbour,
    "random": published.random,
}


@dataclass(frozen=True, repr=False)
class SearchResult(Result):
    """`fractions` is the target found in each cell of `order`.

    In a simulation, `success` is their sum over min(budget, cells that hold any target), or 0 if
    there are none; `target_cells` counts those cells, and `labels` is the (H, W) target mask.
    `appraisals` are the first scene's maps before each pick, if it was recorded.
    """

    fractions: np.ndarray = field(default_factory=lambda: np.zeros(0))
    success: np.ndarray | None = None
    target_cells: np.ndarray | None = None
    labels: np.ndarray | None = None
    appraisals: Sequence[Appraisal] = ()

    def _repr_png_(self) -> bytes:
        from ads.io.plots import as_png
        from ads.tasks.discovery.pictures import search_figure

        return as_png(search_figure(self))


class _Searcher(Policy):
    """Lets the loop use a strategy, by keeping the answers that the loop does not know of."""

    learns = True
    reads = ()
    plan: Plan

    def __init__(
        self, name: str, strategy: Strategy, reward: RewardModel, alpha: float, seed: int
    ) -> None:
        self.name, self.strategy, self.reward, self.alpha = name, strategy, reward, alpha
        self.seed = seed
        self.fractions: list[float] = []
        self.appraisals: list[Appraisal] = []

    def scores(self, belief: Belief) -> np.ndarray:
        rng = np.random.default_rng([self.seed, len(self.fractions)])
        appraisal = self.strategy(
            Evidence(
                belief.of_input(0),
                self.plan,
                np.array(self.fractions),
                self.reward,
                self.alpha,
                rng,
            )
        )
        self.appraisals.append(appraisal)
        # Chance breaks ties, and ranks keep it from being lost in float32.
        score = appraisal.score + 1e-9 * rng.random(belief.cells.count)
        return np.where(np.isfinite(score), score.argsort().argsort(), np.nan)[None]


class Discovery:
    """A search: `ask` for a cell, then `tell` its pixels and the share of it that is target.

    `off_limits` is an (H, W) mask, or a flag a cell; a cell that it touches is never asked for.
    Other options are those of `Acquisition`.
    """

    def __init__(
        self,
        prior: PriorLike,
        cell: int = 4,
        budget: int | str | None = None,
        *,
        policy: str | Strategy = "joint",
        preset: Preset = "fast",
        noise: float = 0.0,
        alpha: float = 1.0,
        off_limits: np.ndarray | None = None,
        reward: RewardModel | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        prior = as_prior(prior)
        require(convert("alpha", alpha, float) > 0, "alpha must be above 0")
        require(not prior.is_complex, f"{prior.name} is complex; a search needs a prior for images")
        require(not prior.any_picture, f"{prior.name} cannot search; train a prior on such scenes")
        measure = f"boxes:{cell}"
        self.cells = Cells.named(measure, tuple(options.get("shape") or prior.shape[:2]))  # type: ignore[arg-type]
        self.allowed = ~self._touched(off_limits)
        strategy = policy if callable(policy) else lookup(STRATEGIES, policy, "policy")
        name = policy if isinstance(policy, str) else getattr(policy, "__name__", "custom")
        self._searcher = _Searcher(
            name, strategy, reward or RewardModel(abs(seed)), float(alpha), seed
        )
        self._scan = Acquisition(
            prior,
            measure,
            budget,
            policy=self._searcher,
            available=self.allowed,
            preset=preset,
            noise=noise,
            seed=seed,
            fast=FAST,
            **options,
        )
        self._searcher.plan = self._scan.plan
        require(
            reward is None
            or not reward.cells
            or len(reward.cells[0]) == np.prod(self.cells.size) * prior.shape[2],
            "the reward model learned on cells of another size or colour",
        )

    @property
    def done(self) -> bool:
        return self._scan.done

    def ask(self) -> Request:
        return self._scan.ask()

    def tell(self, pixels: Any, fraction: float) -> None:
        """`pixels` is `image[request.mask]`; `fraction` is from 0 to 1."""
        fraction = convert(
            "the fraction",
            int(fraction) if isinstance(fraction, bool | np.bool_) else fraction,
            float,
        )
        require(0 <= fraction <= 1, f"the fraction is {fraction:g}; it must be from 0 to 1")
        require(
            not np.isnan(numeric(pixels, "the pixels")).any(), "the pixels hold NaN; look again"
        )
        self._scan.tell(pixels)
        seen = self.cells.tiles(self._scan.measured.values[0, 0])[self._scan.order[-1]]
        self._searcher.reward.remember(seen, fraction)
        self._searcher.fractions.append(fraction)

    def result(self) -> SearchResult:
        result, searcher = self._scan.result(), self._searcher
        found = SearchResult(**vars(result), fractions=np.array(searcher.fractions, np.float32))
        settings = result.settings | {"alpha": searcher.alpha}
        return replace(found, settings=settings, appraisals=searcher.appraisals * self._scan.record)

    def _touched(self, off_limits: np.ndarray | None) -> np.ndarray:
        flags = np.zeros(self.cells.count) if off_limits is None else np.asarray(off_limits)
        require(
            flags.shape in (self.cells.shape, self.cells.grid, (self.cells.count,)),
            f"off_limits is {flags.shape}; it must be {self.cells.shape}, or a flag a cell",
        )
        return (
            self.cells.total(flags != 0) if flags.shape == self.cells.shape else flags.ravel()
        ) != 0
