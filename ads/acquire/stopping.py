"""Stopping at a target uncertainty."""

import numpy as np

from ads.acquire.reconstruction import reconstruct
from ads.errors import require
from ads.fields import convert
from ads.loop import Loop, State


def checked_target(stop_at: float | None) -> float | None:
    target = convert("stop_at", stop_at, float | None)
    require(target is None or target > 0, "stop_at is a deviation in the input's units, above 0")
    return target


def reached(loop: Loop, state: State, target: float) -> tuple[bool, int]:
    """Whether stopping now would leave a root-mean-square `std` within `target`, for one input.

    Particles in mid-process agree more than finished ones, so the process is finished on a copy.
    Also returns the steps that this took.
    """
    finished = loop.finish(state)
    std = reconstruct(loop, finished)["std"].astype(np.float64)
    return bool(np.sqrt(np.mean(std**2)) <= target), finished.tick - state.tick
