"""Acquisition on known signals: the loop, with an array in place of an instrument."""

from collections.abc import Sequence
from contextlib import closing
from math import prod
from typing import Any

import numpy as np
from tqdm import tqdm

from ads.acquire.inputs import InputRange, as_stack, numeric
from ads.acquire.plan import Plan, make_plan
from ads.acquire.reconstruction import frame, reconstruct
from ads.acquire.result import Frame, Result
from ads.acquire.stopping import checked_target, reached
from ads.errors import require
from ads.loop import Loop
from ads.ops.batching import batch_size_for, batches, side_by_side, threads_for
from ads.ops.fourier import to_image
from ads.ops.image import resize
from ads.ops.program import Stopwatch
from ads.policies import POLICIES
from ads.policies.fixed import MaskPolicy
from ads.priors.base import Prior
from ads.sensing import Sensor
from ads.sensing.kspace import acquired_patterns

NOISE_STREAM = 2**31 + 1


def run(
    prior: Prior,
    signals: Any,
    measure: str | Sensor = "pixels",
    budget: int | str | None = None,
    *,
    seed: int | Sequence[int] = 0,
    value_range: Sequence[float] | None = None,
    kspace: bool = False,
    record: bool = False,
    batch_size: int | None = None,
    progress: bool = False,
    stop_at: float | None = None,
    start_noise: np.ndarray | None = None,
    **options: Any,
) -> Result:
    """Simulate an acquisition of one signal, or of each in a stack. docs/api.md has the options.

    With `kspace`, `signals` is centred k-space: (H, W), (N, H, W) or (N, coils, H, W).
    """
    require(isinstance(prior, Prior), "the first argument must be a prior; use ads.load_prior")
    stack, single = _as_kspace(signals) if kspace else as_stack(signals, prior)
    units = InputRange(stack, prior, value_range)
    if prior.is_complex:
        options = {"shape": stack.shape[1:3], "coils": stack.shape[3], **options}
    groups = acquired_patterns(stack) if kspace else [(None, np.arange(len(stack)))]
    plans = [make_plan(prior, measure, budget, **{"available": a, **options}) for a, _ in groups]
    plan = plans[0]
    require(plan.sensor.is_complex or not kspace, "k-space input needs a k-space measure")
    require(
        not kspace or stack.shape[3] == plan.sensor.channels(plan.shape),
        f"the k-space has {stack.shape[3]} coils, and the coil maps another number",
    )
    seeds, stop_at = seeds_for(seed, len(stack)), checked_target(stop_at)

    pixels = plan.settings.particles * prod(plan.shape[:2]) * (stack.shape[3] if kspace else 1)
    size = 1 if stop_at else batch_size_for(pixels, len(stack), batch_size)
    jobs = [
        (p, which)
        for p, (_, own) in zip(plans, groups, strict=True)
        for which in batches(own, size)
    ]
    arrays: dict[str, np.ndarray] = {}
    history: list[Frame] = []
    ticks = 0

    def acquired(job: tuple[Plan, np.ndarray]) -> tuple[Any, ...]:
        plan, which = job
        loop = Loop(plan, [seeds[i] for i in which], units.span, start_noise)
        target, planes = observe(loop, stack[which], kspace)
        frames = history if record and which[0] == 0 else None
        batch, steps = _acquire(loop, planes, frames, stop_at)
        return which, batch | {"target": target}, steps, planes[batch["mask"]]

    # Users' own policies and sensors may keep state, so they are never called from two threads.
    built_in = plan.policy in POLICIES.values() or isinstance(plan.policy, MaskPolicy)
    threads = threads_for(pixels) if built_in and plan.measure != "custom" else 1
    with Stopwatch() as watch, closing(side_by_side(acquired, jobs, threads)) as outcomes:
        for which, batch, steps, seen in tqdm(
            outcomes, total=len(jobs), unit="batch", disable=None if progress else True
        ):
            ticks += steps * len(set(which))
            for name, array in batch.items():
                if name not in arrays:
                    arrays[name] = np.empty((len(stack), *array.shape[1:]), array.dtype)
                arrays[name][which] = array
            units.saw(seen)
    units.confirm()
    result = Result(
        **arrays,
        value_range=None if prior.is_complex else units.span,
        history=history,
        settings=plan.described() | {"seed": np.asarray(seed).tolist(), "stop_at": stop_at},
        network_calls=round(ticks / len(stack) * plan.settings.particles),
        seconds=watch.seconds,
        compile_seconds=watch.compiling,
    )
    return result[0] if single else result


def seeds_for(seed: int | Sequence[int], count: int) -> list[int]:
    """One seed serves every input, so that an input's place in the stack changes nothing."""
    seeds = np.ravel(seed).tolist() * (count if np.ndim(seed) == 0 else 1)
    require(len(seeds) == count, f"give one seed, or one for each of the {count} inputs")
    return seeds


def observe(loop: Loop, batch: np.ndarray, kspace: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The target that a result is judged against, and all that the instrument could report."""
    target, planes = _truth(loop.plan, batch, kspace)
    return target, _with_noise(planes, loop)


def _acquire(
    loop: Loop, planes: np.ndarray, history: list[Frame] | None, stop_at: float | None
) -> tuple[dict[str, np.ndarray], int]:
    """The arrays of a result, and the steps that it took."""
    state, extra = loop.begin(), 0
    while state.order.shape[1] < loop.plan.budget:
        asked, picks, scores = loop.ask(state)
        if history is not None and asked.particles is not None:
            history.append(frame(loop, asked, scores))
        state = loop.tell(asked, picks, planes)
        if stop_at is not None and state.order.shape[1] < loop.plan.budget:
            enough, steps = reached(loop, state, stop_at)
            if enough:
                break
            extra += steps
    state = loop.finish(state)
    if history is not None:
        history.append(frame(loop, state, None))
    arrays = reconstruct(loop, state)
    unused = loop.plan.budget - state.order.shape[1]
    arrays["order"] = np.pad(state.order, [(0, 0), (0, unused)], constant_values=-1)
    return arrays, state.tick + extra


def _as_kspace(data: Any) -> tuple[np.ndarray, bool]:
    array = numeric(data, "k-space")
    require(array.dtype.kind == "c", "k-space must be complex; join its real and imaginary parts")
    require(2 <= array.ndim <= 4, "k-space must be (H, W), (N, H, W) or (N, coils, H, W)")
    if array.ndim == 4:
        return np.moveaxis(array, 1, -1), False
    return array.reshape(-1, *array.shape[-2:], 1), array.ndim == 2


def _truth(plan: Plan, batch: np.ndarray, kspace: bool) -> tuple[np.ndarray, np.ndarray]:
    if kspace:
        images = to_image(batch, (1, 2))
        return np.hypot.reduce(np.abs(images), -1, keepdims=True).astype(np.float32), batch
    if plan.sensor.is_complex:
        require(batch.shape[1:3] == plan.shape[:2], "a complex image must have the given shape")
        planes = plan.sensor.simulate(batch)
        return _truth(plan, planes, kspace=True)
    target = resize(batch.astype(np.float32), plan.shape[:2])
    return target, plan.sensor.simulate(target)


def _with_noise(planes: np.ndarray, loop: Loop) -> np.ndarray:
    if not loop.plan.noise:
        return planes
    rngs = (np.random.default_rng([seed, NOISE_STREAM]) for seed in loop.seeds)
    draws = np.stack([rng.standard_normal((2, *planes.shape[1:])) for rng in rngs], 1)
    unit = (draws[0] + 1j * draws[1]) / np.sqrt(2) if planes.dtype.kind == "c" else draws[0]
    return planes + loop.plan.noise * unit
