"""Slices whose echo misses the centre of k-space. That is only a linear phase in the image."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ads.acquire.result import Result


def run_centred(
    run: Callable[..., Result], signals: np.ndarray, offset: tuple[int, int], **options: Any
) -> Result:
    """`run` with the echo moved to the centre. Masks and results stay in the input's places."""
    plane = signals.shape[-2:] if options.get("kspace") else signals.shape[1:3]
    back = [-step for step in offset]
    rows, columns = (
        (np.arange(n) - n // 2) * step / n for n, step in zip(plane, offset, strict=True)
    )
    phase = np.exp(2j * np.pi * np.add.outer(rows, columns)).astype(np.complex64)[..., None]
    signals = np.roll(signals, back, (-2, -1)) if options.get("kspace") else signals * phase.conj()

    grids = {"kspace-rows": (plane[0], 1), "kspace-points": plane}
    grid = grids.get(options["measure"], (1, plane[1]))
    own_numbers = np.roll(np.arange(np.prod(grid)).reshape(grid), back, (0, 1)).ravel()
    for name in ("policy", "available"):
        if (mask := np.asarray(options.get(name))).shape in (plane, own_numbers.shape):
            options[name] = np.roll(mask, back, (0, 1)) if mask.ndim == 2 else mask[own_numbers]
    initial: Any = options.get("initial")
    if np.ndim(initial) == 1 and set(initial) <= set(own_numbers):
        options["initial"] = np.argsort(own_numbers)[list(initial)]

    result = run(signals, **options)
    return replace(
        result,
        mean=result.mean * phase,
        samples=result.samples * phase,
        mask=np.roll(result.mask, offset, (-2, -1)),
        order=np.where(result.order < 0, -1, own_numbers[result.order]),
        settings=result.settings | {"initial": own_numbers[result.settings["initial"]].tolist()},
    )
