"""The reader of pictures."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from ads import limits
from ads.errors import InputError, require
from ads.io.source import Source, check_opaque, stacked_frames, upright
from ads.io.tiff import is_tiff, read_tiff
from ads.io.video import Frames

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
GREY_MODES = ("L", "I;16", "I;16B", "I;16L", "I", "F")


def read_picture(path: Path, key: str | None) -> Source:
    with open(path, "rb") as file:
        return decode_picture(path, file)


def decode_picture(path: Path, file: IO[bytes]) -> Source:
    """Every page or frame, upright, with its opacity kept apart."""
    if is_tiff(file):
        return read_tiff(path, file)
    with _opened(path, file) as picture:
        limits.check_declared_size(path, (*picture.size, getattr(picture, "n_frames", 1)))
        pages = list(_pages(path, picture, file))
        indexed = picture.mode == "P" and len(pages) == 1
        indices = (
            _turned(picture, np.asarray(picture)[..., None])[None, ..., 0] if indexed else None
        )
    frames = stacked_frames(path, [pixels for pixels, _, _ in pages])
    opacity = next((opacity[None] for _, opacity, _ in pages if opacity is not None), None)
    for _, later, _ in pages[1:]:
        check_opaque(path, later)
    return Source(path, frames, "nhwc", palette_indices=indices, opacity=opacity)


def picture_pages(path: Path, file: IO[bytes]) -> Frames:
    with _opened(path, file) as picture:
        for pixels, opacity, rate in _pages(path, picture, file):
            check_opaque(path, opacity)
            yield pixels, rate


def _opened(path: Path, file: IO[bytes]) -> Image.Image:
    try:
        # Pillow's limit on pixels is ours too, so its warning is an error.
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            return Image.open(file)
    except (Image.DecompressionBombWarning, Image.DecompressionBombError) as error:
        raise InputError(f"{path} {limits.PICTURE_TOO_LARGE}") from error


def _pages(
    path: Path, picture: Image.Image, file: IO[bytes]
) -> Iterator[tuple[np.ndarray, np.ndarray | None, float | None]]:
    """Each page's pixels, its opacity from 0 to 1 if it has any, and its frames a second."""
    # A phone's JPEG may hold previews and depth maps after the photograph.
    for page in [picture] if picture.format == "MPO" else ImageSequence.Iterator(picture):
        pixels, opacity = _turned(page, _pixels(path, page, file)), None
        if pixels.shape[2] in (2, 4):
            pixels, opacity = (
                pixels[..., :-1],
                pixels[..., -1] / np.float32(np.iinfo(pixels.dtype).max),
            )
        pause = page.info.get("duration")  # WebP tells it only once the page is decoded
        yield pixels, opacity, 1000 / pause if pause else None


def _pixels(path: Path, page: Image.Image, file: IO[bytes]) -> np.ndarray:
    """(H, W, C), where a second or fourth channel is opacity."""
    stored: Any = page.tile[0].args if getattr(page, "tile", None) else None  # type: ignore[attr-defined]
    if page.format == "PNG" and str(stored).endswith(";16B"):  # Pillow keeps 8 bits of colour
        import imagecodecs

        require(getattr(page, "n_frames", 1) == 1, f"{path} is a 16-bit animation; save it as TIFF")
        file.seek(0)
        return np.atleast_3d(imagecodecs.png_decode(file.read()))
    deep = page.format == "PPM" and page.mode == "RGB" and isinstance(stored, tuple)
    require(not deep or stored[-1] < 65535, f"{path} has 16-bit colour; save it as PNG or TIFF")
    if page.has_transparency_data:
        page = page.convert("LA" if page.mode in ("1", "L", "LA") else "RGBA")
    elif page.mode not in GREY_MODES:
        page = page.convert("L" if page.mode == "1" else "RGB")
    pixels = np.atleast_3d(np.asarray(page))
    widened = page.mode == "I" and page.format == "PPM"
    return pixels.astype(np.uint16 if widened else pixels.dtype.newbyteorder("="))


def _turned(page: Image.Image, pixels: np.ndarray) -> np.ndarray:
    return upright(pixels, page.getexif().get(ExifTags.Base.Orientation, 1))
