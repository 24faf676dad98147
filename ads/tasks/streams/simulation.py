"""A stream on a known clip."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ads.acquire.inputs import InputRange, as_stack
from ads.acquire.result import Result
from ads.acquire.simulation import NOISE_STREAM
from ads.errors import InputError, require
from ads.io.video import as_grey
from ads.ops.image import resize
from ads.tasks.streams.stream import Stream


def simulate(stream: Stream, frames: Iterable[np.ndarray]) -> Iterator[Result]:
    """Each (H, W, C) frame's result. A frame of nothing but NaN was dropped."""
    plan, first = stream.plan, None
    # Dropped and blank frames do not tell a clip's range, so they wait, each as one value.
    waiting: list[np.ndarray] = []
    for number, frame in enumerate(frames):
        try:
            frame = as_grey(frame) if plan.shape[2] == 1 else frame
            frame = frame.repeat(3, -1) if (frame.shape[2], plan.shape[2]) == (1, 3) else frame
            first = first or (frame.shape, frame.dtype)
            require((frame.shape, frame.dtype) == first, "its size or type is not the first's")
            target = resize(as_stack(frame, plan.prior)[0][0].astype(np.float32), plan.shape[:2])
            lost = np.isnan(frame).all()
            require(lost or np.isfinite(frame).all(), "it holds NaN or infinite values")
            if stream.value_range is None and frame.dtype == np.uint8:
                stream.value_range = (0.0, 255.0)
            elif stream.value_range is None and not lost and frame.min() < frame.max():
                units = InputRange(frame[None], plan.prior, None)
                units.saw(target[stream.ask().mask])
                units.confirm()
                stream.value_range = units.span
            waiting.append(target if stream.value_range else target[0, 0].copy())
            while waiting and stream.value_range:
                yield _measured(stream, np.broadcast_to(waiting.pop(0), plan.shape))
        except InputError as error:
            raise InputError(f"frame {number}: {error}") from error
    require(not waiting, "every frame is blank or NaN; give the clip's range (--range LOW HIGH)")


def _measured(stream: Stream, target: np.ndarray) -> Result:
    if np.isnan(target).all():
        return replace(stream.skip(), target=target)
    values = target[stream.ask().mask]
    if stream.plan.noise:
        rng = np.random.default_rng([stream.seed, NOISE_STREAM, stream.frames])
        values = values + stream.plan.noise * rng.standard_normal(values.shape)
    return replace(stream.tell(values), target=target)
