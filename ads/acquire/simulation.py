"""Acquisition on known signals: the loop, with an array in place of an instrument."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ads.acquire.driver import Driver, Standing
from ads.acquire.echoes import run_centred
from ads.acquire.inputs import InputRange, as_stack, numeric
from ads.acquire.plan import Plan, make_plan, refuse_idle_in
from ads.acquire.presets import Preset
from ads.acquire.reconstruction import checked_target, frame, reached, reconstruct
from ads.acquire.result import Frame, Result
from ads.errors import require
from ads.fields import convert
from ads.io.centring import echo_offset
from ads.io.loading import PriorLike, as_prior
from ads.ops.batching import batch_size_for, batches, side_by_side, threads_for
from ads.ops.image import resize
from ads.ops.program import Stopwatch
from ads.ops.units import Range, check_finite
from ads.policies.choose import NO_PICK
from ads.policies.names import PolicyLike
from ads.priors.base import Prior
from ads.sensing import Sensor
from ads.sensing.mri.scanner import alike_scans, as_scans

NOISE_STREAM = 2**31 + 1


class Manner(NamedTuple):
    """The options of `run` that are no part of a plan."""

    seed: int | Sequence[int]
    stop_at: float | None
    value_range: Sequence[float] | None
    record: bool
    batch_size: int | None
    progress: bool


def run(
    prior: PriorLike,
    signals: Any,
    measure: str | Sensor = "pixels",
    budget: int | str | None = None,
    *,
    policy: PolicyLike = "entropy",
    preset: Preset = "fast",
    guidance: Any = None,
    noise: float | str = 0.0,
    initial: int | Sequence[int] | None = None,
    available: np.ndarray | None = None,
    shape: Sequence[int] | None = None,
    stop_at: float | None = None,
    seed: int | Sequence[int] = 0,
    value_range: Sequence[float] | None = None,
    kspace: bool = False,
    coil_maps: np.ndarray | None = None,
    start_noise: np.ndarray | None = None,
    record: bool = False,
    batch_size: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Simulate an acquisition of one signal, or of each in a stack. docs/api.md has the options.

    With `kspace`, `signals` is k-space: (H, W), (N, H, W) or (N, coils, H, W).
    """
    given: dict[str, Any] = {"measure": measure, "budget": budget, "policy": policy}
    given |= {"preset": preset, "guidance": guidance, "noise": noise, "initial": initial}
    given |= {"available": available, "shape": shape, "coil_maps": coil_maps}
    given |= {"start_noise": start_noise, "kspace": kspace}
    options = {name: value for name, value in given.items() if value is not None} | settings
    manner = Manner(seed, checked_target(stop_at), value_range, record, batch_size, progress)
    simulated = partial(_simulated, as_prior(prior), manner)
    if kspace and isinstance(measure, str):
        signals = numeric(signals, "k-space")
        check_finite(signals)
        if any(offset := echo_offset(np.moveaxis(as_scans(signals)[0], -1, 1))):
            return run_centred(simulated, signals, offset, **options)
    return simulated(signals, **options)


def _simulated(prior: Prior, manner: Manner, signals: Any, kspace: bool, **options: Any) -> Result:
    """The `options` are those of a plan."""
    seed, stop_at, value_range, record, batch_size, progress = manner
    stack, single = as_scans(numeric(signals, "k-space")) if kspace else as_stack(signals, prior)
    units, options = InputRange(stack, prior, value_range), own_shape(stack, prior) | options
    if prior.any_picture:
        options["shape"] = *convert("shape", options["shape"], tuple[int, ...])[:2], stack.shape[3]
    groups = alike_scans(stack) if kspace else [({}, np.arange(len(stack)))]
    plans = [make_plan(prior, **own | options) for own, _ in groups]
    plan, seeds = plans[0], seeds_for(seed, len(stack))
    refuse_idle_in(plan, options["preset"], options)
    require(
        not kspace or (*plan.sensor.cells.shape, plan.channels // 2) == stack.shape[1:],
        "k-space input needs a k-space measure, of its own shape and number of coils",
    )

    particles = plan.loop.sampler.particles
    pixels = (
        particles * prod(plan.shape[:2]) * (stack.shape[3] if kspace or prior.any_picture else 1)
    )
    size = 1 if stop_at else batch_size_for(pixels, len(stack), batch_size)
    with Stopwatch() as watch:
        drivers = zip(map(Driver, plans), groups, strict=True)
        jobs = [(driver, which) for driver, (_, own) in drivers for which in batches(own, size)]
    arrays: dict[str, np.ndarray] = {}
    history: list[Frame] = []
    steps = 0

    def acquired(job: tuple[Driver, np.ndarray]) -> tuple[Any, ...]:
        driver, which = job
        standing = driver.begin([seeds[i] for i in which])
        target, planes = observe(driver.plan, stack[which], standing.seeds, kspace)
        frames, extra = history if record and which[0] == 0 else None, 0
        if frames is None and stop_at is None:
            standing = driver.simulate(standing, planes, units.span)
        else:
            standing, extra = _watched(driver, standing, planes, units.span, frames, stop_at)
        batch = reconstruct(driver, standing) | {"target": target}
        unused = [(0, 0), (0, plan.budget - standing.taken)]
        batch["order"] = np.pad(batch["order"], unused, constant_values=NO_PICK)
        return which, batch, standing.steps + extra, planes[batch["mask"]]

    # Users' own policies and sensors may keep state, so they are never called from two threads.
    threads = threads_for(pixels) if plan.policy.traceable and plan.measure != "custom" else 1
    with watch, closing(side_by_side(acquired, jobs, threads)) as outcomes:
        if progress:
            outcomes = tqdm(outcomes, total=len(jobs), unit="batch", disable=None)
        for which, batch, taken, seen in outcomes:
            steps += taken * len(set(which))
            for name, array in batch.items():
                kept = arrays.get(name, np.empty((len(stack), *array.shape[1:]), array.dtype))
                arrays[name] = kept.astype(np.result_type(kept, array), copy=False)
                arrays[name][which] = array
            units.saw(seen)
    units.confirm()
    result = Result(
        **arrays,
        value_range=None if "magnitude" in arrays else units.span,
        history=history,
        settings=plan.described() | {"seed": np.asarray(seed).tolist(), "stop_at": stop_at},
        network_calls=round(steps / len(stack) * particles),
        seconds=watch.seconds,
        compile_seconds=watch.compiling,
    )
    result.warn_if_contradicted()
    return result[0] if single else result


def own_shape(stack: np.ndarray, prior: Prior) -> dict[str, Any]:
    """The `shape` option of signals that are worked on at their own size."""
    if prior.any_picture:
        return {"shape": stack.shape[1:]}
    return {"shape": stack.shape[1:3]} if prior.is_complex else {}


def seeds_for(seed: int | Sequence[int], count: int) -> list[int]:
    """One seed serves every input, so that an input's place in the stack changes nothing."""
    seeds = np.ravel(seed).tolist() * (count if np.ndim(seed) == 0 else 1)
    require(len(seeds) == count, f"give one seed, or one for each of the {count} inputs")
    return seeds


def observe(
    plan: Plan, batch: np.ndarray, seeds: Sequence[int], reported: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The target that a result is judged against, and all that the instrument could report.

    `batch` is signals, unless it is what an instrument has `reported` already.
    """
    planes = batch
    if not reported:
        if plan.prior.is_complex:
            own = batch.shape[1:3] == plan.shape[:2]
            require(own, "a complex image is never resized; drop shape (--size)")
            batch = batch.astype(np.complex64)
        else:
            exact = np.result_type(batch, np.float32) if plan.prior.any_picture else np.float32
            batch = resize(batch.astype(exact), plan.shape[:2])
        planes = plan.sensor.simulate(batch)
    target = plan.sensor.target(batch, planes)
    target = target if plan.prior.any_picture else target.astype(np.float32)
    rngs = (np.random.default_rng([seed, NOISE_STREAM]) for seed in seeds)
    if plan.poisson:
        counts = np.isrealobj(planes) and 0 <= planes.min() <= planes.max() < 1e15
        require(counts, "Poisson noise needs expected counts, which are real and not negative")
        return target, np.stack([r.poisson(x) for r, x in zip(rngs, planes, strict=True)]) * 1.0
    if not plan.noise:
        return target, planes
    draws = np.stack([rng.standard_normal((2, *planes.shape[1:])) for rng in rngs], 1)
    unit = (draws[0] + 1j * draws[1]) / np.sqrt(2) if np.iscomplexobj(planes) else draws[0]
    return target, planes + plan.noise * unit


def _watched(
    driver: Driver,
    standing: Standing,
    planes: np.ndarray,
    span: Range,
    history: list[Frame] | None,
    stop_at: float | None,
) -> tuple[Standing, int]:
    """A round at a time, to record each or to stop early. Also gives the steps taken in vain."""
    extra, budget = 0, driver.plan.budget
    while standing.taken < budget:
        asked, picks, scores = driver.ask(standing)
        if history is not None and asked.steps:
            history.append(frame(driver, asked, scores, span))
        standing = driver.tell(asked, picks, planes, span)
        if stop_at is not None and standing.taken < budget:
            extra += (steps := reached(driver, standing, span, stop_at))
            if not steps:
                break
    standing = driver.finish(standing, span)
    if history is not None:
        history.append(frame(driver, standing, None, span))
    return standing, extra
