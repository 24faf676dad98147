"""An acquisition as a GIF. Pillow draws it, many times faster than a plotting library would."""

import io
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageFont

from ads.acquire.result import Result
from ads.errors import require
from ads.io.atomic import atomic
from ads.io.plots import as_rgb, display_range, measured_view

PANEL, GAP, HEADER = 192, 6, 26
MOST_FRAMES = 48

# Each frame maps titles to (H, W, 3) colours in [0, 1].
Panels = Sequence[Mapping[str, np.ndarray]]


def animate(result: Result, path: str | Path) -> None:
    """The first input's measurements, running estimate and policy scores, round by round."""
    write_gif(rounds(result), path)


def rounds(result: Result) -> Panels:
    require(result.history, "there is nothing to animate; run with record=True")
    first = result[0] if result.stacked else result
    span, frames = display_range(first), []
    for frame in result.history:
        panels = {} if first.target is None else {"Target": as_rgb(first.target, span)}
        seen = measured_view(first.image, frame.mask, span, first.magnitude is not None)
        panels[f"Measured: {frame.count}"] = seen
        panels["Estimate"] = as_rgb(frame.mean, span)
        panels["Policy score"] = heat(
            np.zeros(frame.mask.shape) if frame.scores is None else frame.scores
        )
        frames.append(panels)
    return frames


def heat(scores: np.ndarray) -> np.ndarray:
    """(H, W) scores as colours, from their least to their greatest; NaN is black."""
    known = scores[np.isfinite(scores)]
    low, high = (known.min(), known.max()) if known.size else (0, 0)
    return colormaps["magma"](np.nan_to_num((scores - low) / ((high - low) or 1)))[..., :3]


def write_gif(frames: Panels, path: str | Path) -> None:
    with atomic(path) as partial:
        partial.write_bytes(as_gif(frames))


def as_gif(frames: Panels) -> bytes:
    kept = np.unique(np.linspace(0, len(frames) - 1, MOST_FRAMES).round().astype(int))
    images = [_drawn(frames[i]) for i in kept]
    pauses = [max(4000 // len(images), 100)] * (len(images) - 1) + [2000]
    buffer = io.BytesIO()
    images[0].save(buffer, "GIF", save_all=True, append_images=images[1:], duration=pauses, loop=0)
    return buffer.getvalue()


@lru_cache(MOST_FRAMES)
def _header(title: str) -> Image.Image:
    """Most titles are the same in every frame, and text is slow to draw."""
    header, middle = Image.new("RGB", (PANEL, HEADER), "white"), (PANEL / 2, HEADER / 2)
    ImageDraw.Draw(header).text(middle, title, "black", ImageFont.load_default(14), anchor="mm")
    return header


def _drawn(panels: Mapping[str, np.ndarray]) -> Image.Image:
    height, width = next(iter(panels.values())).shape[:2]
    size = (PANEL, int(np.clip(PANEL * height // width, 24, 2 * PANEL)))
    canvas = Image.new("RGB", (len(panels) * (PANEL + GAP) + GAP, size[1] + HEADER + GAP), "white")
    for i, (title, panel) in enumerate(panels.items()):
        left = GAP + i * (PANEL + GAP)
        shrinking = panel.shape[1] > PANEL
        method = Image.Resampling.BOX if shrinking else Image.Resampling.NEAREST
        canvas.paste(
            Image.fromarray((panel * 255).astype(np.uint8)).resize(size, method), (left, HEADER)
        )
        canvas.paste(_header(title), (left, 0))
    return canvas.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
