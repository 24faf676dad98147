"""Pictures of a result."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ads.acquire.result import Result
from ads.io.atomic import atomic
from ads.ops.units import Range

MOST_ROWS = 8
UNMEASURED = np.array([0.16, 0.27, 0.45])


def overview(result: Result, names: Sequence[str] = ()) -> Figure:
    """Target, mask, reconstruction, uncertainty and error side by side, a row an input."""
    count = min(len(result.mask), MOST_ROWS) if result.stacked else 1
    rows = [result[i] for i in range(count)] if result.stacked else [result]
    columns = 3 if result.target is None else 5
    height, width = rows[0].mask.shape
    tall = float(np.clip(height / width, 0.6, 1.6))
    figure = Figure(figsize=(2.3 * columns + 0.9, 2.2 * tall * count + 0.55), layout="constrained")
    for i, (row, axes) in enumerate(
        zip(rows, figure.subplots(count, columns, squeeze=False), strict=True)
    ):
        span = display_range(row)
        panels: dict[str, np.ndarray] = {}
        if row.target is not None:
            panels["Target"] = as_rgb(row.target, span)
        chosen = f"Mask: {np.sum(row.order >= 0)} {row.settings.get('measure', 'cells')}"
        panels[chosen] = measured_view(row.image, row.mask, span, row.magnitude is not None)
        panels["Reconstruction"] = as_rgb(row.image, span)
        panels["Uncertainty (std)"] = row.std.mean(-1)
        if row.target is not None:
            panels["Absolute error"] = np.abs(row.image - row.target).mean(-1)
        top = max(float(np.quantile(p, 0.999)) for p in panels.values() if p.ndim == 2) or 1.0
        for ax, (title, panel) in zip(axes, panels.items(), strict=True):
            drawn = show(ax, panel, title if i == 0 else "", top)
        if height > 1:
            figure.colorbar(drawn, ax=axes[-1], fraction=0.05)
        if i < len(names):
            axes[0].set_ylabel(names[i][-24:], fontsize=8, parse_math=False)
    return figure


def show(ax: Axes, panel: np.ndarray, title: str, top: float | None = None) -> Any:
    """Draw (H, W, 3) colours or an (H, W) map from 0 to `top`; a line of samples is a curve."""
    ax.set_title(title, fontsize=10, parse_math=False)
    if len(panel) == 1:
        return ax.plot(panel[0] if panel.ndim == 2 else panel[0, :, 0], linewidth=1)
    ax.set(xticks=[], yticks=[])
    return ax.imshow(panel, cmap="magma", vmin=0, vmax=top, interpolation="auto")


def display_range(result: Result) -> Range:
    return result.value_range or (0.0, float(np.quantile(result.image, 0.999)) or 1.0)


def as_rgb(image: np.ndarray, span: Range) -> np.ndarray:
    image = np.abs(image) if np.iscomplexobj(image) else image
    unit = np.clip((image - span[0]) / (span[1] - span[0]), 0, 1)
    return unit if unit.shape[-1] == 3 else unit.mean(-1, keepdims=True).repeat(3, -1)


def measured_view(image: np.ndarray, mask: np.ndarray, span: Range, kspace: bool) -> np.ndarray:
    """The measured pixels on a blue ground; white, where the mask is not over the image."""
    plain = kspace or mask.shape != image.shape[:2]
    return np.where(mask[..., None], 1.0 if plain else as_rgb(image, span), UNMEASURED)


def save_figure(figure: Figure, path: str | Path) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, dpi=130)


def as_png(figure: Figure, dpi: int = 80) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()
