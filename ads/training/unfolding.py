"""Deep unfolding: learning the levels and weights of a few `fast` steps, end to end."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from tqdm import tqdm

from ads.acquire.driver import Driver
from ads.acquire.inputs import InputRange, as_stack
from ads.acquire.plan import Plan, make_plan, refuse_idle_in
from ads.acquire.presets import LEVELS, Preset
from ads.acquire.simulation import observe, own_shape, run
from ads.errors import require
from ads.io.atomic import check_new
from ads.io.loading import PriorLike, as_prior
from ads.io.settings_file import with_file, write_settings
from ads.metrics import mae
from ads.ops.backend import Tensor, to_numpy, vjp
from ads.ops.program import compiled
from ads.policies.names import PolicyLike
from ads.sampling.guidance import gaussian
from ads.sampling.sampler import Chain, Sampler
from ads.sampling.schedule import noise_levels
from ads.sensing import Measured

BATCH_PIXELS = 2**13
MOST_HELD_OUT = 64
LEARNING_RATE = 0.06
# These only say where tuning starts from.
SUPERSEDED = ("weight", *LEVELS)


def tune(
    prior: PriorLike,
    signals: Any,
    measure: str = "pixels",
    budget: int | str | None = None,
    out: str | Path | None = None,
    *,
    policy: PolicyLike = "entropy",
    preset: Preset = "fast",
    noise: float = 0.0,
    steps: int = 8,
    updates: int = 60,
    seed: int = 0,
    value_range: Any = None,
    overwrite: bool = False,
    verbose: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The settings of an unrolled sampler, as keywords for `ads.run`; with `out`, also as a file.

    They are the best on a held-out quarter of `signals`, which may be the untuned ones.
    """
    check_new(out, overwrite)
    prior = as_prior(prior)
    require(updates >= 1 and seed >= 0, "updates must be 1 or more, and the seed 0 or more")
    stack = as_stack(signals, prior)[0]
    require(len(stack) >= 4, f"{len(stack)} signals are too few to tune on; give a stack")
    span, rng = InputRange(stack, prior, value_range).span, np.random.default_rng(seed)
    preset, options = with_file(preset, options | {"steps": steps})
    options |= {"policy": policy, "preset": preset, "noise": noise}
    options = own_shape(stack, prior) | options
    plan = make_plan(prior, measure, budget, **options)
    refuse_idle_in(plan, preset, options)
    require(plan.settings.guidance == "gaussian", "only the `fast` sampler can be unrolled")
    require(not plan.policy.fresh_samples, f"the policy {plan.policy.name} cannot be unrolled")
    held, taught = np.split(rng.permutation(len(stack)), [min(len(stack) // 4, MOST_HELD_OUT)])
    batch = max(BATCH_PIXELS // int(np.prod(plan.shape[:2])), 1)

    levels = noise_levels(plan.settings)[:-1]
    logs = keras.Variable(np.log([levels, np.full(steps, plan.settings.weight)]), dtype="float32")
    rate = keras.optimizers.schedules.CosineDecay(LEARNING_RATE, updates)
    optimizer = keras.optimizers.Adam(rate, beta_1=0.8)

    def current() -> dict[str, Any]:
        levels, weights = np.exp(to_numpy(logs.value).astype(float)).round(5)
        learned = {"levels": np.clip(levels, *prior.levels).tolist(), "weights": weights.tolist()}
        return {"steps": steps, "particles": plan.settings.particles, **learned}

    def judged() -> tuple[float, dict[str, Any]]:
        kept = {name: value for name, value in options.items() if name not in SUPERSEDED}
        chosen: dict[str, Any] = kept | current() | {"value_range": span, "seed": range(len(held))}
        result = run(prior, stack[np.sort(held)], measure, budget, **chosen)
        assert result.target is not None
        return float(mae(result.target, result.image).mean()), current()

    tried = [judged()]
    for update in tqdm(range(1, updates + 1), disable=not verbose):
        unrolled = replace(plan, settings=plan.settings.changed(current()))
        some = stack[np.sort(rng.choice(taught, batch))]
        slope = error_slope(unrolled, some, rng.integers(2**31, size=batch).tolist(), span)
        optimizer.apply([ops.convert_to_tensor(slope / (np.abs(slope).max() + 1e-20))], [logs])
        if update in (updates // 4, updates // 2, updates):
            tried.append(judged())
    error, best = min(tried, key=lambda pair: pair[0])
    note = (
        f"Tuned for {prior.name}, {plan.budget} {measure}.\nMAE on {len(held)} held-out signals: "
        f"{error:.4g}, and {tried[0][0]:.4g} untuned."
    )
    if verbose:
        print(note)
    changed = {
        name: value
        for name, value in options.items()
        if hasattr(plan.settings, name) and name not in SUPERSEDED
    }
    if out:
        write_settings(out, changed | best, note)
    return changed | best


def error_slope(plan: Plan, signals: np.ndarray, seeds: list[int], span: Any) -> np.ndarray:
    """(2, steps): the MAE's gradient in the log levels and weights, with the picks held fixed."""
    driver, steps, tape = Driver(plan), plan.settings.steps, []
    standing, (target, planes) = driver.begin(seeds), observe(plan, signals, seeds)
    for index in range(steps):
        while standing.taken < plan.due[index]:
            standing = driver.tell(*driver.ask(standing)[:2], planes, span)
        tape.append(standing.state[:2])
        standing = driver.advance(standing, index + 1)
    assert standing.units is not None
    whole = signals if np.iscomplexobj(signals) else target
    error = to_numpy(standing.state.chain.estimate).mean(1) - standing.units.to_prior(whole)
    # Each step is differentiated alone, so nothing larger than a step is ever compiled.
    step_back = compiled(_step_back, plan.loop.sampler, plan.prior.variables)
    on_estimate = np.sign(error)[:, None].repeat(plan.settings.particles, 1)
    on_noisy, slope = 0 * on_estimate, np.zeros((2, steps + 1), np.float32)
    for index in reversed(range(steps)):
        pulls = np.stack([on_noisy, on_estimate * (index == steps - 1)])
        on_noisy, own = to_numpy(step_back(*tape[index], pulls))
        slope[(0, 0, 1), (index, index + 1, index)] += own
    slope[0, 0] += np.sum(
        on_noisy * to_numpy(compiled(_start_slope, plan.loop.sampler)(tape[0][0]))
    )
    return slope[:, :-1]


def _start_slope(sampler: Sampler, chain: Chain) -> Tensor:
    """How the first particles move with the log of the first level."""
    noise, level = sampler.noise(chain.key, chain.step), sampler.table[0, 0]
    above, below = (sampler.start(sampler.model, noise, level * r) for r in (1.01, 0.99))
    return (above - below) / 0.02


def _step_back(
    sampler: Sampler, chain: Chain, measured: Measured, pulls: Tensor
) -> tuple[Tensor, Tensor]:
    """From gradients on a step's outputs, those on its input and its three log settings."""
    tick, shape = sampler.tick(chain), chain.noisy.shape

    def step(packed: Tensor) -> Tensor:
        level, following, weight = ops.unstack(ops.exp(packed[:3]))
        scaled = tick._replace(
            level=tick.level * level,
            next_level=tick.next_level * following,
            weight=tick.weight * weight,
        )
        return ops.stack(
            gaussian(sampler.model, ops.reshape(packed[3:], shape), measured, scaled)[:2]
        )

    slope = vjp(step, ops.concatenate([ops.zeros(3), ops.ravel(chain.noisy)]))[1](pulls)
    return ops.reshape(slope[3:], shape), slope[:3]
