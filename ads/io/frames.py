"""Any input as a run of frames. Long formats are read a frame at a time."""

import zipfile
from collections.abc import Callable
from itertools import count
from math import prod
from pathlib import Path
from typing import IO

import numpy as np

from ads import limits
from ads.errors import reading, require
from ads.io import arrays, read
from ads.io.medical import DICOMS, dicom_frames
from ads.io.stacks import check_frames_first, frames_first
from ads.io.video import VIDEOS, Frames, video_frames


def clip_ending(given: str) -> str | None:
    """The format that a clip like this one is written in; None for arrays and pictures."""
    endings = {".gif": ".gif"} | dict.fromkeys(DICOMS, ".dcm") | dict.fromkeys(VIDEOS, ".mp4")
    return endings.get(read.kind_of(read.located(given, None)[0]))


def read_frames(given: str | Path, variable: str | None = None, axis: int | None = None) -> Frames:
    """Each (H, W, C) frame, with the clip's frames a second where the format tells them."""
    path, key = read.located(str(given), variable)
    kind = read.kind_of(path)
    lazy = {".npy": _npy, ".npz": _npz}.get(kind, _whole)
    frames = NAMED[kind](path) if kind in NAMED else lazy(path, key, axis)
    for number in count():
        with reading(path, f"a clip, at frame {number}"):
            frame = next(frames, None)
        if frame is None:
            require(number, f"{path} holds no frames")
            return
        yield frame


def _whole(path: Path, key: str | None, axis: int | None) -> Frames:
    for source in read.read_sources([path], key):
        data = frames_first(source, axis).data
        _check(path, data.shape, data.dtype)
        yield from ((np.atleast_3d(frame), None) for frame in data)


def _npy(path: Path, key: str | None, axis: int | None) -> Frames:
    with open(path, "rb") as file:
        yield from _rows(path, key, axis, file)


def _npz(path: Path, key: str | None, axis: int | None) -> Frames:
    with zipfile.ZipFile(path) as archive:
        key = arrays.npz_key(path, key)
        with archive.open(f"{key}.npy") as file:
            yield from _rows(path, key, axis, file)


def _rows(path: Path, key: str | None, axis: int | None, file: IO[bytes]) -> Frames:
    shape, by_columns, dtype = arrays.npy_header(file)
    if by_columns or axis:  # then a frame may not lie in one piece
        yield from _whole(path, key, axis)
        return
    if axis is None:
        check_frames_first(path, shape)
    _check(path, shape, dtype)
    for _ in range(shape[0]):
        frame = np.frombuffer(file.read(prod(shape[1:]) * dtype.itemsize), dtype)
        yield np.atleast_3d(frame.reshape(shape[1:])).astype(dtype.newbyteorder("=")), None


def _check(path: Path, shape: tuple[int, ...], dtype: np.dtype) -> None:
    require(dtype.kind in "biuf", f"{path} must hold real numbers")
    first = len(shape) == 3 and shape[2] > 4
    require(
        first or (len(shape) == 4 and shape[3] <= 4),
        f"{path} has shape {shape}; a clip is (frames, H, W) or (frames, H, W, channels)",
    )
    limits.check_signal_shape((*shape[1:3], 1))


# Formats that say which axis holds the frames.
NAMED: dict[str, Callable[[Path], Frames]] = {
    **dict.fromkeys(DICOMS, dicom_frames),
    **dict.fromkeys(read.PICTURES, arrays.picture_pages),
    **dict.fromkeys(VIDEOS, video_frames),
}
