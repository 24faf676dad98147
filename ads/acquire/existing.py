"""Reconstruction from measurements that already exist: the loop, told everything at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ads.acquire.acquisition import Acquisition
from ads.acquire.inputs import InputRange, as_stack, numeric
from ads.acquire.presets import Preset
from ads.acquire.result import Result
from ads.errors import require
from ads.io.loading import PriorLike, as_prior
from ads.policies.choose import NO_PICK
from ads.sensing.mri.scanner import as_scans, measure_of


def reconstruct(
    prior: PriorLike,
    values: Any,
    mask: Any = None,
    *,
    preset: Preset = "fast",
    noise: Any = 0.0,
    value_range: Sequence[float] | None = None,
    kspace: bool = False,
    seed: int = 0,
    **settings: Any,
) -> Result:
    """The whole of one signal, or of each in a stack, at its own size. It has no `target`.

    Values are unmeasured where they are NaN or the (H, W) or (N, H, W) `mask` is 0; with `kspace`,
    also where they are zero. `noise` is a deviation, "poisson", or a deviation for each entry.
    """
    prior, array = as_prior(prior), numeric(values, "the values")
    known = np.isfinite(array) & ~np.ma.getmaskarray(values)
    array = np.where(known, array, array.dtype.type(0))
    stack, single = as_scans(array) if kspace else as_stack(array, prior)
    known = (as_scans(known + 0j)[0] != 0 if kspace else known.reshape(stack.shape)).all(-1)
    known &= stack.any(-1) if kspace else True
    known &= True if mask is None else np.nan_to_num(_planes(mask, known.shape, "the mask")) != 0
    require(known.any((1, 2)).all(), "an input has no measured value; check it and its mask")
    span = InputRange(stack[known][None, None], prior, value_range).span
    each = None if np.ndim(noise) == 0 else _planes(noise, known.shape, "noise")
    options: dict[str, Any] = settings | {"preset": preset, "seed": seed}
    options["noise"] = noise if each is None else 0.0
    options |= {"shape": stack.shape[1 : 4 if prior.any_picture else 3], "value_range": span}
    options |= {"coils": stack.shape[3]} if kspace else {}

    results = []
    for i, (plane, seen) in enumerate(zip(stack, known, strict=True)):
        scan = Acquisition(prior, measure_of(seen) if kspace else "pixels", policy=seen, **options)
        scan.ask()
        scan.tell(plane[seen], deviations=None if each is None else each[i][seen])
        results.append(scan.result())
    if single:
        return results[0]
    most = max(len(result.order) for result in results)
    orders = (np.pad(r.order, (0, most - len(r.order)), constant_values=NO_PICK) for r in results)
    return Result.stack([replace(r, order=o) for r, o in zip(results, orders, strict=True)])


def _planes(given: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = numeric(given, what)
    array = array[..., 0] if array.shape in ((*shape, 1), (*shape[1:], 1)) else array
    require(
        array.shape in (shape, shape[1:]),
        f"{what} is {array.shape}, and the values are {shape[1:]} a signal; make them one size",
    )
    return np.broadcast_to(array, shape)
