"""Interference mitigation: sparse targets and learned interference, parted chirp by chirp."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import fft, ndimage
from scipy.signal.windows import tukey

from ads.acquire.idle import refuse_idle
from ads.acquire.inputs import numeric
from ads.acquire.presets import Preset, resolved
from ads.errors import require
from ads.fields import convert
from ads.io.loading import PriorLike, as_prior
from ads.io.plots import as_png
from ads.ops.units import check_finite, joined_pairs
from ads.priors.base import Prior
from ads.priors.sparse import SparsePrior
from ads.sampling.settings import Settings
from ads.tasks.radar.pictures import before_and_after
from ads.tasks.separation import Separation, separate

SAMPLES = (64, 4096)
CHUNK = 1024
# This many zeros on end are no measurement: a packet was lost, or the chirp was padded.
LOST_RUN = 8
# Each chirp is scaled to a peak of 1, so the levels and the Laplace scale are shares of that.
FAST = Settings(steps=8, particles=1, window=(0, 0.5), eta=0, guidance="backfitting")
FAST = replace(FAST, first_level=0.35, last_level=0.004)
PAPER = replace(FAST, steps=300, guidance="dps", squared=True, weight=0.5, project=False)
PAPER = replace(PAPER, first_level=0.7, last_level=0.05, eta=0.35, temperature=1.0)
PRESETS = {"fast": FAST, "paper": PAPER}
RUNNING = ("seed", "progress")
LAPLACE_SCALE = 0.2
# A chirp is left alone unless what was found passes one of these: nats, or a ratio of powers.
LIFT, TOWERING = 30.0, 15.0
LEFTOVER = 2.0


@dataclass(frozen=True, repr=False)
class Mitigated(Separation):
    def _repr_png_(self) -> bytes:
        return as_png(before_and_after(self.mixture, self.noise))


def remove_interference(
    samples: Any,
    prior: PriorLike | None = None,
    *,
    preset: Preset = "fast",
    noise: float = 0.0,
    **options: Any,
) -> Mitigated:
    """`samples` has fast time last: complex, real, or with one more axis of I/Q pairs.

    `prior` is that of the interference. `signal` is the input less the interference, which keeps
    weak targets and the thermal noise. The options are those of `ads.separate`.
    """
    array, prior = numeric(samples), as_prior(prior or "radar")
    require(prior.is_complex and prior.shape[0] == 1, f"{prior.name} is no prior for complex lines")
    chirps = as_chirps(array)
    whole = chirps.reshape(-1, chirps.shape[-1])
    removed = np.zeros(whole.shape, np.result_type(whole, np.float32))
    settings = resolved(PRESETS, preset, {k: v for k, v in options.items() if k not in RUNNING})
    refuse_idle(preset, options, settings)
    running = {k: v for k, v in options.items() if k in RUNNING}
    noise, cleaned = convert("noise", noise, float), []
    for length, windows in _windows(whole).items():
        lines = np.stack([whole[row, start : start + length] for row, start, _ in windows])
        parts, found = _interference(lines, prior, settings, noise, running)
        for (row, start, own), line in zip(windows, found, strict=True):
            removed[row, start + own : start + length] = line[own:]
        cleaned.append(parts)
    times: dict[str, Any] = {
        key: sum(getattr(p, key) for p in cleaned) for key in ("seconds", "compile_seconds")
    }
    if chirps.shape != array.shape:
        removed = removed.view(removed.real.dtype)
    removed = removed.reshape(array.shape)
    arrays: dict[str, Any] = {
        "mixture": array,
        "signal": array - removed,
        "noise": removed,
        "std": None,
    }
    return Mitigated(**vars(cleaned[0]) | times | arrays)


def lost_samples(chirps: np.ndarray) -> np.ndarray:
    """Where (..., samples) has runs of zeros, other than padding that all chirps share."""
    lines = chirps.reshape(-1, chirps.shape[-1])
    first, end = _unpadded(lines)
    zeros, lost = lines[:, first:end] == 0, np.zeros(lines.shape, bool)
    # A packet runs on from one chirp into the next.
    runs = ndimage.binary_opening(zeros.ravel(), np.ones(LOST_RUN, bool)).reshape(zeros.shape)
    lost[:, first:end] = runs & lines.any()
    return lost.reshape(chirps.shape)


def _unpadded(chirps: np.ndarray) -> tuple[int, int]:
    used = np.flatnonzero(chirps.any(0))
    return (used[0], used[-1] + 1) if len(used) >= SAMPLES[0] else (0, chirps.shape[1])


def _windows(chirps: np.ndarray) -> dict[int, list[tuple[int, int, int]]]:
    """The stretches to clean, by length: the chirp, the start, and the samples left to another.

    Beside zeros, a chirp itself would look like a burst. So what lies between them is cleaned by
    itself, in one or two windows whose length is a power of two, as each length is compiled.
    """
    (first, end), lost = _unpadded(chirps), lost_samples(chirps)
    windows = defaultdict(list)
    for row, gaps in enumerate(lost[:, first:end]):
        if not gaps.any():
            windows[end - first].append((row, first, 0))
            continue
        for start, stop in first + np.flatnonzero(np.diff(np.r_[True, gaps, True])).reshape(-1, 2):
            length = 2 ** int(np.log2(stop - start))
            if length >= SAMPLES[0]:
                windows[length].append((row, start, 0))
                if spare := stop - start - length:
                    windows[length].append((row, stop - length, (length - spare) // 2))
    require(
        windows, f"no chirp has {SAMPLES[0]} samples on end that are not zero; check the capture"
    )
    return windows


def _interference(
    lines: np.ndarray, prior: Prior, settings: Settings, noise: float, options: dict[str, Any]
) -> tuple[Separation, np.ndarray]:
    """The separation of (N, samples) scaled lines, and what to take from the lines themselves."""
    unit, peaks = np.empty(lines.shape, np.complex64), np.empty((len(lines), 1))
    chunks = [slice(first, first + CHUNK) for first in range(0, len(lines), CHUNK)]
    for chunk in chunks:
        centred = lines[chunk].astype(np.complex128)
        # Only a converter's offset is taken off. A smaller mean may be the interference's.
        mean = centred.mean(1, keepdims=True)
        centred -= mean * (np.abs(mean) > np.abs(centred - mean).mean(1, keepdims=True))
        peaks[chunk] = np.abs(centred).max(1, keepdims=True)
        unit[chunk] = centred / np.where(peaks[chunk] > 0, peaks[chunk], 1)

    targets = _targets(LAPLACE_SCALE if settings.guidance == "dps" else None, prior.value_range)
    top = prior.value_range[1]
    unit *= top
    scaled = noise * top / np.where(peaks > 0, peaks, np.inf)[:, 0]
    parts = separate(targets, prior, unit[..., None], preset=settings, noise=scaled, **options)
    parts.settings["noise"] = noise
    removed = np.zeros(lines.shape, np.result_type(lines, np.float32))
    for chunk in chunks:
        found = (
            _with_leftovers(unit[chunk], parts.signal[chunk, :, 0], parts.noise[chunk, :, 0]) / top
        )
        found = found if removed.dtype.kind == "c" else found.real
        removed[chunk] = peaks[chunk] * found * _is_interference(unit[chunk] / top, found)
    return parts, removed


def as_chirps(array: np.ndarray) -> np.ndarray:
    """(..., samples), with I/Q pairs joined."""
    chirps = np.atleast_1d(joined_pairs(array))
    require(
        SAMPLES[0] <= chirps.shape[-1] <= SAMPLES[1] and chirps.ndim <= 4 and array.dtype != bool,
        f"the input is {array.dtype} of shape {array.shape}; put {SAMPLES[0]} to {SAMPLES[1]:,} "
        "fast-time samples on the last axis, or before a last axis of I and Q",
    )
    check_finite(array)
    if array.dtype == np.uint16:
        wraps = np.mean(np.abs(np.diff(chirps.real.astype(np.int32))) > 60_000) > 0.05
        require(not wraps, "the samples wrap around zero; view these unsigned words as int16")
    return chirps


def _with_leftovers(chirps: np.ndarray, targets: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Where loud bursts overlap, the network leaves more than noise behind. That goes too."""
    rest = chirps - targets - found
    noise = np.median(np.abs(rest) ** 2, 1, keepdims=True) / np.log(2)
    local = ndimage.uniform_filter1d(np.abs(rest) ** 2, 5) + 1e-20
    loud = np.abs(found) ** 2 > TOWERING * noise
    return found + loud * rest * np.clip(1 - LEFTOVER * noise / local, 0, 1).astype(np.float32)


def _is_interference(chirps: np.ndarray, found: np.ndarray) -> np.ndarray:
    """(N, 1). Interference lifts many bins of the spectrum, or towers over the rest in time."""
    window, rest = tukey(chirps.shape[1], 0.4).astype(np.float32), chirps - found
    before, after = (np.abs(fft.fft(x * window)) ** 2 for x in (chirps, rest))
    floor = np.median(after, 1, keepdims=True) + 1e-12
    # The cap keeps the few bins of a target from passing for many.
    lift = np.clip(np.log((before + floor) / (after + floor)), -1.5, 1.5).sum(1)
    towers = np.abs(found).max(1) ** 2 > TOWERING * np.mean(np.abs(rest) ** 2, 1)
    return ((lift > LIFT) | towers)[:, None]


@cache
def _targets(scale: float | None, value_range: tuple[float, float]) -> Prior:
    return replace(SparsePrior.of(scale), value_range=value_range)
