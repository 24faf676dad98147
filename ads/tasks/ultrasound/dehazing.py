"""Dehazing: the separation of tissue and haze, which add as amplitudes (equation 3.7)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.signal import hilbert

from ads import limits
from ads.acquire.inputs import InputRange, numeric
from ads.acquire.presets import Preset
from ads.errors import require
from ads.fields import convert
from ads.io.loading import PriorLike, as_prior
from ads.io.plots import as_png
from ads.ops import patches
from ads.ops.backend import Tensor
from ads.ops.companding import compress, expand
from ads.ops.image import resize
from ads.ops.units import Range, check_finite
from ads.priors.base import Prior
from ads.tasks.separation import Separation, separate
from ads.tasks.ultrasound.pictures import before_and_after
from ads.tasks.ultrasound.rf import full_scale, is_for_rf

# Below this grey level, a pixel is outside the scan. Lossy video leaves black a little above zero.
BLACK = 0.006
MOST_STRETCH = 2.0


@dataclass(frozen=True)
class Companded:
    """C(C^-1(x) + strength C^-1(h)), where `ranges` are each part's zero and full scale."""

    ranges: tuple[Range, Range]
    strength: float

    def __call__(self, signal: Tensor, haze: Tensor) -> Tensor:
        (zero, one), (haze_zero, haze_one) = self.ranges
        amplitude = expand((signal - zero) / (one - zero))
        amplitude = amplitude + self.strength * expand((haze - haze_zero) / (haze_one - haze_zero))
        return zero + (one - zero) * compress(amplitude)


@dataclass(frozen=True, repr=False)
class Dehazed(Separation):
    """`pictures` is the (3, N, H, W) grey levels, from 0 to 1, of the input, signal and haze."""

    pictures: Any = None

    def _repr_png_(self) -> bytes:
        return as_png(before_and_after(self.pictures))


def dehaze(
    prior: PriorLike,
    haze_prior: PriorLike,
    frames: Any,
    *,
    preset: Preset = "fast",
    noise: float = 0.0,
    strength: float = 1.0,
    rf: bool | None = None,
    value_range: Sequence[float] | None = None,
    native: bool = False,
    **options: Any,
) -> Dehazed:
    """Dehaze an (H, W) frame or (N, H, W) frames, depth first. See docs/ultrasound.md."""
    prior, haze_prior, array = as_prior(prior), as_prior(haze_prior), numeric(frames)
    single = array.ndim == 2 or (array.ndim == 3 and array.shape[2] == 1)
    shape = (array.shape[:2] if single else array.shape[1:3]) if array.ndim > 1 else (0, 0)
    require(
        min(shape) >= 8 and array.shape[3:] in ((), (1,)),
        f"the input has shape {array.shape}; give grey frames, (H, W) or (N, H, W), from 8x8 up",
    )
    limits.check_signal_shape((*shape, 1))
    check_finite(array)
    strength = convert("strength", strength, float)
    require(0 < strength <= 100, "strength must be above 0, and at most 100")
    for each in (prior, haze_prior):
        require(
            each.shape[2] == 1 and each.shape[0] > 1, f"{each.name} is no prior for grey frames"
        )
    signed = is_for_rf(prior)
    require(signed == is_for_rf(haze_prior), "one prior is for RF and one for B-mode")
    stack = array.reshape(-1, *shape)
    rf = stack.dtype.kind == "c" or (signed if rf is None else rf)
    require(rf or not signed, f"{prior.name} is a prior for RF; give RF frames")
    require(
        rf or value_range is not None or stack.min() >= 0,
        "the input has negative values; say that it is RF (--rf), or give its range (--range)",
    )
    require(not signed or stack.dtype.kind in "if", f"{prior.name} takes real, signed RF")
    white = convert("noise", noise, float)
    options["preset"] = preset
    require(not (rf and white), "RF is companded, so its white noise has no one level; drop noise")

    if rf:
        # Priors for B-mode see the envelope, and the RF is scaled as its envelope is.
        offset = stack.mean(1, keepdims=True) if stack.dtype.kind == "u" else 0
        analytic = stack if signed or stack.dtype.kind == "c" else hilbert(stack - offset, axis=1)
        scale = full_scale(analytic, value_range if analytic is stack else None)
        grey = compress(((stack if signed else np.abs(analytic)) / scale).astype(np.float32))
    else:
        low, high = InputRange(stack, prior, value_range).span
        options["noise"] = white * np.ptp(prior.value_range) / (high - low)
        grey = np.clip((stack.astype(np.float64) - low) / (high - low), 0, 1).astype(np.float32)
    parts, haze = _haze(prior, haze_prior, grey, strength, native or signed, options)
    amplitude = expand(grey)
    pictures = np.stack([grey, compress(amplitude - haze), compress(haze)])
    if signed:
        removed = haze * scale
    elif rf:
        removed = (stack - offset) * haze / np.maximum(amplitude, 1e-20)
    signal, removed = (stack - removed, removed) if rf else low + (high - low) * pictures[1:]
    kind = np.complex64 if stack.dtype.kind == "c" else np.float32
    done = replace(
        parts,
        mixture=array,
        signal=signal.astype(kind).reshape(array.shape),
        noise=removed.astype(kind).reshape(array.shape),
        std=None,
        settings=parts.settings
        | {"noise": white, "strength": strength, "rf": rf, "native": native},
    )
    return Dehazed(**vars(done), pictures=np.abs(pictures))


def _haze(
    prior: Prior,
    haze_prior: Prior,
    grey: np.ndarray,
    strength: float,
    native: bool,
    options: dict[str, Any],
) -> tuple[Separation, np.ndarray]:
    """The amplitude that is not the signal's, in (N, H, W) companded frames."""
    shape, size = grey.shape[1:], prior.shape[:2]
    # A B-mode prior knows anatomy at one scale, so the frame is brought to that scale.
    zoom = 1 if native else max(size[0] / shape[0], size[1] / shape[1])
    working = round(shape[0] * zoom), round(shape[1] * zoom)
    if not native and max(working[0] / size[0], working[1] / size[1]) <= MOST_STRETCH:
        working = size  # as whole frames were squeezed for training
    small = resize(grey[..., None], working)[..., 0]
    tiles, signed = patches.split(small, size), is_for_rf(prior)
    (low, high), haze_range = (
        (0.0 if signed else p.value_range[0], p.value_range[1]) for p in (prior, haze_prior)
    )
    parts = separate(
        prior,
        haze_prior,
        (low + (high - low) * tiles)[..., None],
        mix=Companded(((low, high), haze_range), strength),
        mask=None if signed else tiles > BLACK,
        **options,
    )
    if signed:
        # Companded estimates of RF shrink towards zero, so taking the haze away loses the least.
        found = patches.blend(parts.noise[..., 0], working) / haze_range[1]
        haze = strength * expand(found)
    else:
        tissue = expand(patches.blend((parts.signal[..., 0] - low) / (high - low), working))
        # Haze's share of each pixel carries over to finer pixels, whose own speckle then stays.
        share = np.clip(1 - tissue / np.maximum(expand(small), 1e-20), 0, 1) * (small > BLACK)
        haze = expand(grey) * resize(share[..., None], shape)[..., 0]
    return replace(parts, network_calls=parts.network_calls * len(tiles) // len(grey)), haze
