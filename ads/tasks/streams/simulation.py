"""A stream on a known clip."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ads.acquire.inputs import InputRange, Sliver, as_stack, possible_ranges
from ads.acquire.result import Result
from ads.acquire.simulation import NOISE_STREAM
from ads.errors import naming, require
from ads.io.video import as_grey
from ads.ops.image import resize
from ads.ops.units import Range
from ads.tasks.streams.stream import Stream

# Frames of a fade from black, which do not yet tell the clip's range.
MOST_DIM = 100


def simulate(stream: Stream, frames: Iterable[np.ndarray]) -> Iterator[Result]:
    """Each (H, W, C) frame's result. A frame of nothing but NaN was dropped."""
    plan, first = stream.plan, None
    # Frames wait until one tells the clip's range. Dropped and blank ones wait as one value each.
    waiting: list[np.ndarray] = []
    dim: list[str] = []
    for number, frame in enumerate(frames):
        with naming(f"frame {number}"):
            frame = as_grey(frame) if plan.shape[2] == 1 else frame
            frame = frame.repeat(3, -1) if (frame.shape[2], plan.shape[2]) == (1, 3) else frame
            first = first or (frame.shape, frame.dtype)
            require((frame.shape, frame.dtype) == first, "its size or type is not the first's")
            target = resize(as_stack(frame, plan.prior)[0][0].astype(np.float32), plan.shape[:2])
            lost = np.isnan(frame).all()
            require(lost or np.isfinite(frame).all(), "it holds NaN or infinite values")
            blank = lost or frame.min() == frame.max()
            if stream.value_range is None and not blank:
                try:
                    stream.value_range = _range(stream, frame, target)
                except Sliver as error:
                    dim.append(str(error))
                    require(len(dim) < MOST_DIM, str(error))
            waiting.append(target[0, 0].copy() if blank else target)
            while waiting and stream.value_range:
                yield _measured(stream, waiting.pop(0))
    if waiting:
        assert first is not None
        require(not dim, "".join(dim[-1:]))
        require(
            first[1] == np.uint8,
            "every frame is blank or NaN; give the clip's range (--range LOW HIGH)",
        )
        stream.value_range = possible_ranges(first[1], plan.prior, None)[0]
        yield from (_measured(stream, target) for target in waiting)


def _range(stream: Stream, frame: np.ndarray, target: np.ndarray) -> Range:
    """As `ads.run` would take it."""
    units = InputRange(frame[None], stream.plan.prior, None)
    units.saw(target[stream.ask().mask])
    units.confirm()
    return units.span


def _measured(stream: Stream, target: np.ndarray) -> Result:
    target = np.broadcast_to(target, stream.plan.shape)
    if np.isnan(target).all():
        return replace(stream.skip(), target=target)
    values = target[stream.ask().mask]
    if stream.plan.noise:
        rng = np.random.default_rng([stream.seed, NOISE_STREAM, stream.frames])
        values = values + stream.plan.noise * rng.standard_normal(values.shape)
    return replace(stream.tell(values), target=target)
