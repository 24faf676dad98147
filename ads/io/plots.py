"""Pictures of a result."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ads.io.atomic import atomic
from ads.io.written import PLOT_MARK
from ads.ops.image import thinned
from ads.ops.units import Range

MOST_ROWS = 8
FILE_DPI = 130
UNMEASURED = np.array([0.16, 0.27, 0.45])


class Shown(Protocol):
    """What is drawn of one input's result, or of a stack's."""

    @property
    def image(self) -> np.ndarray: ...
    @property
    def std(self) -> np.ndarray: ...
    @property
    def mask(self) -> np.ndarray: ...
    @property
    def order(self) -> np.ndarray: ...
    @property
    def target(self) -> np.ndarray | None: ...
    @property
    def magnitude(self) -> np.ndarray | None: ...
    @property
    def value_range(self) -> Range | None: ...
    @property
    def settings(self) -> dict[str, Any]: ...
    @property
    def stacked(self) -> bool: ...
    def __getitem__(self, index: int) -> Self: ...


def overview(result: Shown, names: Sequence[str] = ()) -> Figure:
    """Target, mask, reconstruction, uncertainty and error side by side, a row an input."""
    count = min(len(result.mask), MOST_ROWS) if result.stacked else 1
    rows = [result[i] for i in range(count)] if result.stacked else [result]
    columns = 3 if result.target is None else 5
    height, width = rows[0].mask.shape
    tall = float(np.clip(height / width, 0.6, 1.6))
    # Fixed margins, as a layout engine would draw everything twice. Curves need room for ticks.
    wide, high, gap = 2.3 * columns + 0.9, 2.2 * tall * count + 0.55, 0.05 if height > 1 else 0.3
    margins = {"left": 0.45 / wide, "right": 1 - 0.8 / wide, "wspace": gap, "hspace": gap}
    margins |= {"top": 1 - 0.33 / high, "bottom": (gap + 0.05) / high}
    figure = Figure(figsize=(wide, high))
    grid = figure.subplots(count, columns, squeeze=False, gridspec_kw=margins)
    for i, (row, axes) in enumerate(zip(rows, grid, strict=True)):
        span = display_range(row)
        panels: dict[str, np.ndarray] = {}
        if row.target is not None:
            panels["Target"] = as_rgb(row.target, span)
        chosen = f"Mask: {np.sum(row.order >= 0)} {row.settings.get('measure', 'cells')}"
        panels[chosen] = measured_view(row.image, row.mask, span, row.magnitude is not None)
        panels["Reconstruction"] = as_rgb(row.image, span)
        panels["Uncertainty (std)"] = thinned(row.std).mean(-1)
        if row.target is not None:
            panels["Absolute error"] = np.abs(thinned(row.image) - thinned(row.target)).mean(-1)
        top = max(float(np.quantile(p, 0.999)) for p in panels.values() if p.ndim == 2) or 1.0
        for ax, (title, panel) in zip(axes, panels.items(), strict=True):
            drawn = show(ax, panel, title if i == 0 else "", top)
        if height > 1:
            figure.colorbar(drawn, axes[-1].inset_axes((1.04, 0, 0.05, 1)))
        if i < len(names):
            axes[0].set_ylabel(names[i][-24:], fontsize=8, parse_math=False)
    return figure


def show(ax: Axes, panel: np.ndarray, title: str, top: float | None = None) -> Any:
    """Draw (H, W, 3) colours or an (H, W) map from 0 to `top`; a line of samples is a curve."""
    ax.set_title(title, y=1, fontsize=10, parse_math=False)
    if len(panel) == 1:
        return ax.plot(panel[0] if panel.ndim == 2 else panel[0, :, 0], linewidth=1)
    ax.set(xticks=[], yticks=[])
    return ax.imshow(panel, cmap="magma", vmin=0, vmax=top, interpolation="auto")


def display_range(result: Shown) -> Range:
    return result.value_range or (0.0, float(np.quantile(result.image, 0.999)) or 1.0)


def as_rgb(image: np.ndarray, span: Range) -> np.ndarray:
    image = np.abs(thinned(image)) if np.iscomplexobj(image) else thinned(image)
    unit = np.clip((image - span[0]) / (span[1] - span[0]), 0, 1)
    return unit if unit.shape[-1] == 3 else unit.mean(-1, keepdims=True).repeat(3, -1)


def measured_view(image: np.ndarray, mask: np.ndarray, span: Range, kspace: bool) -> np.ndarray:
    """The measured pixels on a blue ground; white, where the mask is not over the image."""
    mask, image = thinned(mask), thinned(image)
    plain = kspace or mask.shape != image.shape[:2]
    return np.where(mask[..., None], 1.0 if plain else as_rgb(image, span), UNMEASURED)


def save_figure(figure: Figure, path: str | Path) -> None:
    with atomic(path) as partial:
        marked = PLOT_MARK if partial.suffix == ".png" else None
        figure.savefig(partial, dpi=FILE_DPI, metadata=marked)


def as_png(figure: Figure, dpi: int = 80) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, metadata=PLOT_MARK)
    return buffer.getvalue()
