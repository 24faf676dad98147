"""Readers of plain arrays: NumPy, MATLAB and pictures."""

import warnings
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from ads import limits
from ads.errors import require
from ads.io.source import Source, chosen_key, stacked_frames
from ads.io.video import Frames

GREY_MODES = ("L", "I;16", "I;16B", "I;16L", "I", "F")


def read_npy(path: Path, key: str | None) -> Source:
    return Source(path, np.lib.format.open_memmap(path, mode="r"))


def read_npz(path: Path, key: str | None) -> Source:
    key = npz_key(path, key)
    with np.load(path, allow_pickle=False) as arrays:
        return Source(path, arrays[key])


def npz_key(path: Path, key: str | None) -> str:
    with zipfile.ZipFile(path) as archive:
        shapes = {
            n.removesuffix(".npy"): npy_header(archive.open(n))[0] for n in archive.namelist()
        }
    key = chosen_key(path, shapes, key)
    limits.check_declared_size(path, shapes[key])
    return key


def npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    return read(file)


def read_mat(path: Path, key: str | None) -> Source:
    import pymatreader

    found = pymatreader.read_mat(path, variable_names=key and [key.split(".")[0]])
    arrays = _numeric_fields({name: v for name, v in found.items() if not name.startswith("__")})
    return Source(path, arrays[chosen_key(path, {n: a.shape for n, a in arrays.items()}, key)])


def _numeric_fields(struct: dict[str, object], prefix: str = "") -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, value in struct.items():
        if isinstance(value, dict):
            arrays |= _numeric_fields(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
            arrays[prefix + name] = value
    return arrays


def read_picture(path: Path, key: str | None) -> Source:
    with open(path, "rb") as file:
        return decode_picture(path, file)


def decode_picture(path: Path, file: IO[bytes]) -> Source:
    """Every page of a TIFF or frame of a GIF, upright, as grey or RGB."""
    with _opened(file) as picture:
        limits.check_declared_size(path, (*picture.size, getattr(picture, "n_frames", 1)))
        indices = (
            np.asarray(ImageOps.exif_transpose(picture))[None] if picture.mode == "P" else None
        )
        frames = stacked_frames(path, [frame for frame, _ in _pages(picture, path)])
    return Source(path, frames, "nhwc", palette_indices=indices if len(frames) == 1 else None)


def picture_pages(path: Path) -> Frames:
    with open(path, "rb") as file, _opened(file) as picture:
        limits.check_signal_shape((*picture.size, 1))
        yield from _pages(picture, path)


def _opened(file: IO[bytes]) -> Image.Image:
    """Given a path, Pillow would map the file, which scrambles a rotated TIFF."""
    # Pillow's limit on pixels is ours too, so its warning is an error.
    with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
        return Image.open(file)


def _pages(picture: Image.Image, path: Path) -> Frames:
    # A phone's JPEG may hold previews and depth maps after the photograph.
    for page in [picture] if picture.format == "MPO" else ImageSequence.Iterator(picture):
        pixels = _pixels(ImageOps.exif_transpose(page), path)
        if page.mode == "I" and picture.format in ("PNG", "PPM"):  # their 16 bits, widened to 32
            pixels = pixels.astype(np.uint16)
        pause = page.info.get("duration")  # WebP tells it only once the page is decoded
        yield pixels, 1000 / pause if pause else None


def _pixels(page: Image.Image, path: Path) -> np.ndarray:
    if page.has_transparency_data:
        require(
            page.convert("RGBA").getchannel("A").getextrema() == (255, 255),
            f"{path} has transparent pixels, whose values are unknown; flatten it on a background",
        )
    if page.mode not in GREY_MODES:
        page = page.convert("L" if page.mode in ("1", "LA") else "RGB")
    pixels = np.atleast_3d(np.asarray(page))
    return pixels.astype(pixels.dtype.newbyteorder("="))
