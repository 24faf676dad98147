"""Which axis of an array holds its frames, and which its channels. Where in doubt, it is asked."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ads.errors import InputError, InputWarning, require
from ads.io.source import Source, check_axis, stacked_last
from ads.io.tables import TABLES

MOST_COLOURS = 4
# How much of an array shows the way that its values vary.
SAMPLE = 16
SHORTEST_ROW = 16


@dataclass(frozen=True)
class Axes:
    """`frames` and `channels` are the axes that the user named.

    `expected` is the (H, W, C) of the prior that the data is for, where C is None if it takes any.
    There is none in training.
    """

    frames: int | None = None
    channels: int | None = None
    expected: tuple[Any, ...] | None = None

    def arranged(self, source: Source) -> Source:
        """`source` with data (N, H, W, C). A 1-D signal is one pixel high."""
        data = source.data
        if source.axes is None:
            data = moved(data, *self.of(source))
        elif source.axes != "nhwc":
            data = data[..., None] if source.axes == "nhw" else np.moveaxis(data, 1, -1)
        self.check_named(source)
        return replace(source, data=data, axes="nhwc")

    def check_named(self, source: Source) -> None:
        require(
            source.header is None or self.frames in (None, 2, -1),
            f"{source.path} is sliced along its third axis; drop --slice-axis, or reorient it",
        )
        if source.axes and source.header is None and self.frames and len(source.data) > 1:
            message = f"{source.path} says which axis holds its frames, so --slice-axis is unused"
            warnings.warn(message, InputWarning, stacklevel=2)

    def of(self, source: Source, whole: tuple[int, ...] = ()) -> tuple[int | None, int | None]:
        """A bare array's axes of frames and of channels; None for one that it lacks.

        `whole` is the array's shape, if `source` holds only its beginning.
        """
        path, shape = source.path, whole or source.data.shape
        frames, channels = self.given(path, shape)
        if source.may_be_channels and frames is channels is None and self._are_channels(source):
            return None, 0
        rest = [axis for axis in range(len(shape)) if axis not in (frames, channels)]
        plane = self._plane(shape)
        if channels is None and len(rest) > plane and self._ends_in_channels(source, shape, rest):
            channels = rest.pop()
        # A lone file to train on is a stack, so two axes are many 1-D signals.
        signals = self.expected is None and not source.among_many and len(rest) == 2
        if frames is None and (len(rest) > plane or signals):
            frames = self._frames(source, shape, rest, channels is None)
            rest.remove(frames)
        if len(rest) > plane:
            _ask(path, shape, "channels")
        enough = len(rest) >= (plane if self.expected else 1)
        require(enough, f"{path} has shape {shape}, which leaves too few axes for a signal")
        return frames, channels

    def given(self, path: Path, shape: tuple[int, ...]) -> tuple[int | None, int | None]:
        require(1 <= len(shape) <= 4, f"{path} has shape {shape}; give signals, images or a stack")
        check_axis("--slice-axis", self.frames, shape)
        check_axis("--channel-axis", self.channels, shape)
        frames, channels = (
            None if a is None else a % len(shape) for a in (self.frames, self.channels)
        )
        require(frames is None or frames != channels, "--slice-axis and --channel-axis must differ")
        return frames, channels

    @property
    def _depth(self) -> int | None:
        return self.expected[2] if self.expected else None

    def _plane(self, shape: tuple[int, ...]) -> int:
        """How many axes one signal has, beside its channels."""
        if self.expected is None:
            return 1 if len(shape) == 2 and 1 in shape else 2
        return 1 if self.expected[0] == 1 and len(shape) < 4 else 2

    def _are_channels(self, source: Source) -> bool:
        """Of the planes of a file that may call them channels only by default."""
        count = len(source.data)
        few = count <= MOST_COLOURS
        depth = self._depth or (count if few and source.among_many else 1)
        if count != depth and (few or depth > 1):
            _ask(source.path, source.data.shape, "frames", "channels")
        return count == depth

    def _ends_in_channels(self, source: Source, shape: tuple[int, ...], rest: list[int]) -> bool:
        last = shape[-1]
        if rest[-1] != len(shape) - 1 or len(shape) == 2:
            return len(shape) == 2 and 1 < last == self._depth
        if last in (1, self._depth):
            return True
        if last > MOST_COLOURS or self._plane(shape) == 1:
            return False
        lone_stack = self.expected is None and not source.among_many
        if len(shape) == 3 and (lone_stack or last == 2 or is_matlab(source.path)):
            _ask(source.path, shape, "frames", "channels")
        return True

    def _frames(self, source: Source, shape: tuple[int, ...], rest: list[int], grey: bool) -> int:
        """The first of the `rest` of the axes, unless another may as well hold the frames."""
        path, sizes = source.path, [shape[axis] for axis in rest]
        colours = self._depth or (3 if source.among_many else 0)
        channels_first = grey and len(sizes) == 3 and 2 < sizes[0] == colours
        if channels_first or len(sizes) > self._plane(shape) + 1:
            _ask(path, shape, "frames", "channels")
        if len(sizes) == 3:
            settled = self.expected and tuple(sizes[1:]) == self.expected[:2]
            plain = source.data[tuple(slice(None) if a in rest else 0 for a in range(len(shape)))]
            unclear = frames_unclear(path, sizes, None if settled else plain)
        elif 1 in sizes:
            return rest[sizes.index(1)]
        elif self.expected:
            unclear = sizes[1] != self.expected[1] and (
                sizes[0] == self.expected[1] or sizes[1] <= MOST_COLOURS
            )
        else:  # MATLAB and spreadsheets often keep a signal in a column
            shortest = SHORTEST_ROW if path.suffix.lower() in TABLES else MOST_COLOURS + 1
            unclear = is_matlab(path) or sizes[1] < shortest
        if unclear:
            may_be_channels = self._depth is None and grey and len(sizes) == 3
            _ask(path, shape, "frames", *["channels"] * may_be_channels)
        return rest[0]


def frames_unclear(path: Path, sizes: list[int], sample: np.ndarray | None) -> bool:
    """Whether an array of three axes may be other than (frames, H, W).

    `sample` is the array or its beginning, unless the frames' size already settles it.
    """
    count, height, width = sizes
    if count == 1 or (count != height == width):
        return False
    if is_matlab(path):  # its custom is to put frames last
        return True
    if sample is None:
        return False
    if stacked_last(sizes) or count == width != height:
        return True
    if min(sample.shape) < 2:
        return False
    # Values vary slowly and alike along the two axes of a picture, and otherwise between frames.
    values = np.nan_to_num(np.abs(sample[:SAMPLE].astype(np.complex128)), posinf=0)
    steps = [np.abs(np.diff(values, axis=axis)).mean() + 1e-300 for axis in range(3)]
    first_two, last_two = np.abs(np.diff(np.log(steps)))
    smooth = steps[0] < 0.7 * np.abs(values - values.mean()).mean()
    return bool(smooth and last_two > max(np.log(2), 2 * first_two))


def is_matlab(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


def moved(data: np.ndarray, frames: int | None, channels: int | None) -> np.ndarray:
    """(N, H, W, C), as a view."""
    named = {axis: place for axis, place in ((frames, 0), (channels, -1)) if axis is not None}
    data = np.moveaxis(data, list(named), list(named.values()))
    data = data[None] if frames is None else data
    data = data[..., None] if channels is None else data
    return data[:, None] if data.ndim == 3 else data


def moved_back(images: np.ndarray, frames: int | None, channels: int | None) -> np.ndarray:
    """(N, H, W, C) images in the layout that `moved` took them from."""
    images = images[0] if frames is None else images
    images = images[..., 0] if channels is None else images
    named = {place: axis for axis, place in ((frames, 0), (channels, -1)) if axis is not None}
    return np.moveaxis(images, list(named), list(named.values()))


def _ask(path: Path, shape: tuple[int, ...], *unclear: str) -> NoReturn:
    options = {"frames": "--slice-axis N", "channels": "--channel-axis N"}
    questions = ", or ".join(f"the {what} with {options[what]}" for what in unclear)
    raise InputError(f"{path} has shape {shape}; say which axis holds {questions}")
