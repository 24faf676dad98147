"""Any input as a run of frames. Long formats are read a frame at a time."""

import zipfile
from itertools import count
from math import prod
from pathlib import Path
from typing import IO

import numpy as np

from ads import limits
from ads.errors import reading, require
from ads.io import arrays, pictures, read, tiff
from ads.io.axes import SAMPLE, Axes
from ads.io.medical import DICOMS, dicom_frames
from ads.io.report import Report
from ads.io.source import Source, check_opaque
from ads.io.video import VIDEOS, Frames, video_frames

ANY_GREY = Axes(expected=(0, 0, 1))


def clip_ending(given: str) -> str | None:
    """The format that a clip like this one is written in; None for arrays and pictures."""
    endings = {".gif": ".gif"} | dict.fromkeys(DICOMS, ".dcm") | dict.fromkeys(VIDEOS, ".mp4")
    return endings.get(read.kind_of(read.located(given, None)[0]))


def read_frames(
    given: str | Path,
    variable: str | None = None,
    axes: Axes = ANY_GREY,
    report: Report | None = None,
) -> Frames:
    """Each (H, W, C) frame, with one over its seconds where the format tells them."""
    path, key = read.located(str(given), variable)
    frames = _frames(path, key, axes, report)
    for number in count():
        with reading(path, f"a clip, at frame {number}"):
            frame = next(frames, None)
        if frame is None:
            require(number, f"{path} holds no frames")
            return
        yield frame


def _frames(path: Path, key: str | None, axes: Axes, report: Report | None) -> Frames:
    kind = read.kind_of(path)
    if kind in DICOMS:
        yield from dicom_frames(path)
    elif kind in VIDEOS:
        yield from video_frames(path)
    elif kind in pictures.PICTURES:
        with open(path, "rb") as file:
            if tiff.is_tiff(file):
                yield from _whole(tiff.read_tiff(path, file, mapped=True), axes)
            else:
                yield from pictures.picture_pages(path, file)
    elif kind == ".npy":
        with open(path, "rb") as file:
            yield from _rows(path, key, axes, file)
    elif kind == ".npz":
        key = arrays.npz_key(path, key)
        with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as member:
            yield from _rows(path, key, axes, member)
    else:
        for source in read.read_sources([path], key, report):
            yield from _whole(source, axes)


def _whole(source: Source, axes: Axes) -> Frames:
    require(source.data.dtype.kind in "biuf", f"{source.path} must hold real numbers")
    check_opaque(source.path, source.opacity)
    yield from ((frame, source.rate) for frame in axes.arranged(source).data)


def _rows(path: Path, key: str | None, axes: Axes, file: IO[bytes]) -> Frames:
    shape, by_columns, dtype = arrays.npy_header(file)
    require(dtype.kind in "biuf" and prod(shape), f"{path} must hold real numbers")
    if len(shape) > 2 and not by_columns:
        limits.check_picture_size(path, *sorted(shape[1:])[-2:])
        limits.check_declared_size(path, shape)
        start, size = file.tell(), prod(shape[1:]) * dtype.itemsize
        # The first few frames stand for the whole, which may be too long to hold, or be cut short.
        first = file.read(size * min(SAMPLE, shape[0]))
        sample = np.frombuffer(first[: len(first) // size * size], dtype).reshape(-1, *shape[1:])
        require(len(sample), f"{path} ends before its first frame; copy it again")
        frames, channels = axes.of(Source(path, sample), shape)
        if frames == 0:
            file.seek(start)
            for _ in range(shape[0]):
                frame = np.frombuffer(file.read(size), dtype).reshape(shape[1:])
                frame = frame if channels is None else np.moveaxis(frame, channels - 1, -1)
                yield np.atleast_3d(frame).astype(dtype.newbyteorder("=")), None
            return
    yield from _whole(read.read_source(path, key), axes)
