"""Error against budget for each policy, on signals that neither prior nor mask was fitted to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from ads.acquire.idle import POLICY_SETTINGS
from ads.acquire.inputs import InputRange, as_stack
from ads.acquire.plan import make_plan
from ads.acquire.presets import Preset
from ads.acquire.result import Result
from ads.acquire.simulation import observe, own_shape, run
from ads.errors import require
from ads.io.loading import PriorLike, as_prior
from ads.io.plots import as_png
from ads.io.settings_file import with_file
from ads.metrics import mean_and_error, quality
from ads.policies.names import PolicyLike
from ads.sensing import Sensor
from ads.tasks.comparison.classical import CLASSICAL, classical_results
from ads.tasks.comparison.pictures import error_figure
from ads.tasks.greedy import MOST_EXAMPLES, greedy_order
from ads.training.data import held_out_by

GREEDY = "greedy"
FIXED = (GREEDY, "data-variance", "equispaced", "random")
# A prior for any picture knows of no place that matters more than another.
BLIND = ("halton", "equispaced", "random")
JUDGED_PIXELS = 2**15
# Shares of the candidates, for pixels and for larger cells.
SHARES = {True: (0.03, 0.06, 0.12, 0.25), False: (0.06, 0.12, 0.25, 0.5)}


@dataclass(frozen=True, repr=False)
class Comparison:
    """`results[policy]` has a stacked `Result` a budget. `unseen` says that the prior's own
    validation signals were used; otherwise the prior may have been trained on them."""

    policy: str
    budgets: list[int]
    results: dict[str, list[Result]]
    indices: np.ndarray
    unseen: bool

    def scores(self, policy: str, metric: str = "mae") -> np.ndarray:
        """(budgets, signals)."""
        rows = []
        for result in self.results[policy]:
            assert result.target is not None
            rows.append(quality(result.target, result.image, result.span)[metric])
        return np.array(rows)

    @property
    def best_fixed(self) -> list[str]:
        """At each budget, the fixed policy of least error."""
        return self._best([name for name in self.results if name not in (self.policy, *CLASSICAL)])

    @property
    def best_classical(self) -> list[str]:
        """Likewise of the methods without a prior, which are run on pixels only."""
        names = [name for name in self.results if name in CLASSICAL]
        return self._best(names) if names else []

    def _best(self, names: list[str]) -> list[str]:
        return [names[i] for i in np.argmin([self.scores(name).mean(1) for name in names], 0)]

    def best_mask(self, budget: int) -> np.ndarray:
        """(H, W), as `policy=` and --mask take it."""
        require(budget in self.budgets, f"the budgets compared are {self.budgets}")
        at = self.budgets.index(budget)
        return self.results[self.best_fixed[at]][at].mask[0]

    def verdicts(self) -> list[dict[str, Any]]:
        """At each budget: the errors, and the budget at which the policy matches the best mask.

        That budget is interpolated, and is None where it lies outside those compared.
        """
        active, rows = self.scores(self.policy), []
        falling = np.log(np.minimum.accumulate(active.mean(1)) + 1e-30)
        for at, name in enumerate(self.best_fixed):
            fixed = self.scores(name)[at]
            gain, error = mean_and_error(fixed - active[at])
            wanted, logs = -np.log(fixed.mean() + 1e-30), np.log(self.budgets)
            matching = np.exp(np.interp(wanted, -falling, logs, np.nan, np.nan))
            means = {"mae": float(active[at].mean()), "fixed_mae": float(fixed.mean())}
            rows.append(
                {"budget": self.budgets[at], "best_fixed": name, **means}
                | {"gain": gain, "gain_error": error}
                | {"matching_budget": None if np.isnan(matching) else round(matching)}
            )
        for at, (row, name) in enumerate(zip(rows, self.best_classical, strict=False)):
            theirs = self.scores(name)[at]
            gain, error = mean_and_error(theirs - active[at])
            row |= {"best_classical": name, "classical_mae": float(theirs.mean())}
            row |= {"classical_gain": gain, "classical_gain_error": error}
        return rows

    def figure(self) -> Figure:
        """Error against budget for each policy."""
        return error_figure(self.budgets, list(self.results), self.scores)

    def _repr_png_(self) -> bytes:
        return as_png(self.figure())


def compare(
    prior: PriorLike,
    signals: Any,
    measure: str | Sensor = "pixels",
    budgets: Sequence[int | str] | None = None,
    *,
    policy: PolicyLike = "entropy",
    preset: Preset = "fast",
    noise: float = 0.0,
    count: int | None = None,
    seed: int = 0,
    value_range: Sequence[float] | None = None,
    progress: bool = False,
    runner: Callable[..., Result] = run,
    **options: Any,
) -> Comparison:
    """Run `policy` and the fixed masks at each budget on `count` of the signals.

    The greedy mask is optimised on the others. The options are those of `ads.run`, for which
    `runner` can stand in.
    """
    prior = as_prior(prior)
    stack, (preset, options) = as_stack(signals, prior)[0], with_file(preset, options)
    fixed = BLIND if prior.any_picture else FIXED
    enough = len(stack) >= 4 or prior.any_picture
    require(enough, f"{len(stack)} signals are too few to compare on; give 4 or more")
    require(seed >= 0 and (count is None or count >= 2), "count must be 2 or more, seed 0 or more")
    options = own_shape(stack, prior) | options | {"preset": preset, "noise": noise}
    first = make_plan(prior, measure, 1, policy, **options)
    cells, active = first.sensor.cells, first.policy.name
    require(active not in fixed, f"{active} is compared anyway; give an adaptive policy")
    shares = [max(round(share * cells.count), 1) for share in SHARES[cells.size == (1, 1)]]
    plans = [make_plan(prior, measure, budget, **options) for budget in budgets or shares]
    counts = sorted({plan.budget for plan in plans})

    rng, validation = np.random.default_rng(seed), held_out_by(prior, stack)
    pool = np.arange(len(stack)) if validation is None else validation
    count = count or int(np.clip(JUDGED_PIXELS // prod(plans[0].shape[:2]), 4, 32))
    most = len(stack) // 2 if GREEDY in fixed else len(stack)
    judged = np.sort(rng.permutation(pool)[: min(count, most)])
    others = np.sort(rng.permutation(np.delete(np.arange(len(stack)), judged))[:MOST_EXAMPLES])
    value_range = InputRange(stack[others if len(others) else judged], prior, value_range).span
    if GREEDY in fixed:
        order = greedy_order(prior, stack[others], plans[0].sensor, counts[-1])

    results: dict[str, list[Result]] = {name: [] for name in (active, *fixed)}
    jobs = [(name, budget) for name in results for budget in counts]
    for name, budget in tqdm(jobs, unit="run", disable=None if progress else True):
        chosen = np.isin(np.arange(cells.count), order[:budget]) if name == GREEDY else name
        own = options | {"policy": policy}
        if name != active:
            own = {k: v for k, v in own.items() if k not in POLICY_SETTINGS} | {"policy": chosen}
        # One seed for all the signals makes a drawn mask the same for all of them.
        given: dict[str, Any] = own | {"seed": seed, "value_range": value_range}
        results[name].append(runner(prior, stack[judged], measure=measure, budget=budget, **given))
    whole = first.sensor.direct and first.available.all() and min(cells.shape) > 1
    if whole and cells.kind == "pixels":
        seeds = [seed] * len(judged)
        planes = observe(first, stack[judged], seeds)[1]
        for like, budget in zip(results[active], counts, strict=True):
            for name, result in classical_results(like, planes, budget, seeds).items():
                results.setdefault(name, []).append(result)
    return Comparison(active, counts, results, judged, validation is not None)
