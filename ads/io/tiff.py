"""The reader of TIFF files, whatever their depth, layout and polarity."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from ads import limits
from ads.errors import InputError, require
from ads.io.source import Source, check_opaque, stacked_frames, upright


def is_tiff(file: IO[bytes]) -> bool:
    import imagecodecs

    start = file.read(16)
    file.seek(0)
    return bool(imagecodecs.tiff_check(start))


def read_tiff(path: Path, file: IO[bytes], mapped: bool = False) -> Source:
    """`mapped` keeps the pixels on the disk until they are used."""
    import tifffile

    with _strict_tiff(path), tifffile.TiffFile(file, name=path.name) as tiff:
        # Without metadata, tifffile takes any smaller page for a level of a pyramid.
        found = [each for s in tiff.series for each in (s.levels if s.kind == "generic" else [s])]
        found = [series for series in found if not series.keyframe.is_reduced]
        require(found, f"{path} holds no frames")
        for series in found:
            limits.check_picture_size(path, series.keyframe.imagelength, series.keyframe.imagewidth)
        limits.check_declared_size(path, (sum(series.size for series in found),))
        imagej = tiff.imagej_metadata or {}
        pause = imagej.get("finterval")
        rate = 1 / pause if pause and imagej.get("tunit", "s").startswith("s") else None
        rate = rate or imagej.get("fps")
        if len(found) == 1:
            return _series(path, found[0], rate, "memmap" if mapped else None)
        parts = [_series(path, series, rate, None) for series in found]
    for part in parts:
        check_opaque(path, part.opacity)
    require(
        len({part.data.dtype for part in parts}) == 1,
        f"{path} holds pages of several types; save each type apart",
    )
    frames = stacked_frames(path, [np.atleast_3d(frame) for part in parts for frame in part.data])
    return Source(path, frames, "nhwc", rate=rate, is_colour=parts[0].is_colour)


@contextmanager
def _strict_tiff(path: Path) -> Iterator[None]:
    """Of a damaged file, tifffile gives the pages that it can find, and only logs the rest."""
    errors: list[str] = []

    def noted(record: logging.LogRecord) -> bool:
        errors.extend([record.getMessage()] if record.levelno >= logging.ERROR else [])
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(noted)
    try:
        yield
    finally:
        logger.removeFilter(noted)
    if errors:
        raise InputError(f"{path} is damaged, and may lack frames ({errors[0]}); copy it again")


def _series(path: Path, series: Any, rate: float | None, out: str | None) -> Source:
    page, data, axes = series.keyframe, series.asarray(out=out), series.axes
    colours, orientation = page.photometric.name, page.tags.valueof("Orientation", 1)
    data = data.astype(data.dtype.newbyteorder("="), copy=False)
    told = Source(path, data, rate=rate, is_colour=not colours.startswith("MINIS"))
    # tifffile stores any array as pages, and may by default call its first axis colour.
    unnamed = "Q" in axes and "S" not in axes
    planes = axes == "CYX" or (axes == "SYX" and series.kind == "shaped")
    plain = colours in ("MINISBLACK", "RGB") and orientation == 1 and page.bitspersample >= 8
    if plain and (unnamed or planes):
        return replace(told, may_be_channels=planes)

    channels = [i for i, axis in enumerate(axes) if axis in ("S" if planes else "CS")]
    last = [axes.index("Y"), axes.index("X"), *channels]
    shape = page.imagelength, page.imagewidth, prod(data.shape[i] for i in channels)
    data = upright(np.moveaxis(data, last, range(-len(last), 0)).reshape(-1, *shape), orientation)
    white = 1.0 if data.dtype.kind == "f" else 2**page.bitspersample - 1
    if page.extrasamples and page.extrasamples[-1]:  # 0 marks a channel of data
        data, told = data[..., :-1], replace(told, opacity=data[..., -1] / np.float32(white))
    indices = data[..., 0] if colours == "PALETTE" else None
    return replace(told, data=_shown(path, page, data, white), axes="nhwc", palette_indices=indices)


def _shown(path: Path, page: Any, data: np.ndarray, white: Any) -> np.ndarray:
    """(N, H, W, C) stored values as grey, RGB or channels of data, with white highest."""
    colours = page.photometric.name
    if colours == "PALETTE":
        table = page.colormap.T
        return (table >> 8 if table.max() > 255 else table).astype(np.uint8)[data[..., 0]]
    if page.bitspersample < 8:
        data, white = data * np.uint8(255 // white), 255
    if colours == "MINISWHITE":
        return ~data if data.dtype.kind == "i" else white - data
    mode = {"SEPARATED": "CMYK", "YCBCR": "YCbCr"}.get(colours)
    decoded = colours == "YCBCR" and "JPEG" in page.compression.name
    if mode and not decoded and data.dtype == np.uint8:
        pictures = (Image.frombytes(mode, frame.shape[1::-1], frame.tobytes()) for frame in data)
        return np.stack([np.asarray(picture.convert("RGB")) for picture in pictures])
    known = decoded or colours in ("MINISBLACK", "RGB")
    require(known, f"{path} has {colours} colours; save it as RGB or grey")
    return data
