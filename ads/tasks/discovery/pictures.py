"""Pictures of a search."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from ads.animation import PANEL, Panels, heat
from ads.errors import require
from ads.io.plots import Shown, as_rgb, display_range, show
from ads.sensing import Cells

HIT, MISS, PATH, OUTLINE = (0, 230, 90), (255, 255, 255), (255, 210, 0), (1.0, 0.1, 0.3)


class Searched(Shown, Protocol):
    """What is drawn of a search's result."""

    @property
    def mean(self) -> np.ndarray: ...
    @property
    def fractions(self) -> np.ndarray: ...
    @property
    def target_cells(self) -> np.ndarray | None: ...
    @property
    def labels(self) -> np.ndarray | None: ...
    @property
    def history(self) -> Sequence[Any]: ...
    @property
    def appraisals(self) -> Sequence[Any]: ...


def search_figure(result: Searched) -> Figure:
    """The first scene's path, belief and last maps; and all scenes' success against the budget."""
    first = result[0] if result.stacked else result
    panels = _panels(first, len(first.order), first.mean)
    figure = Figure(figsize=(2.6 * len(panels) + 3.4, 2.9), layout="constrained")
    *axes, curve = figure.subplots(1, len(panels) + 1, width_ratios=[1] * len(panels) + [1.2])
    for ax, (title, panel) in zip(axes, panels.items(), strict=True):
        show(ax, panel, title)
    found = np.atleast_2d(result.fractions).cumsum(1)
    spent = np.arange(1, found.shape[1] + 1)
    if result.target_cells is not None and np.any(result.target_cells):
        holding = np.atleast_1d(result.target_cells)
        curve.plot(
            spent, (found[holding > 0] / np.minimum(spent, holding[holding > 0, None])).mean(0)
        )
        curve.set(ylabel="Success rate", ylim=(0, 1.02))
    else:
        curve.plot(spent, found.mean(0))
        curve.set_ylabel("Target found, in cells")
    curve.set_xlabel("Cells measured")
    curve.grid(alpha=0.3)
    return figure


def search_rounds(result: Searched) -> Panels:
    require(result.history, "there is nothing to animate; search with record=True")
    first = result[0] if result.stacked else result
    return [_panels(first, frame.count, frame.mean) for frame in result.history]


def _panels(result: Searched, count: int, belief: np.ndarray) -> dict[str, np.ndarray]:
    cells, span = Cells.named(result.settings["measure"], result.mask.shape), display_range(result)
    found = result.fractions[:count].sum()
    panels = {f"Path: {found:.1f} found in {count}": _path(result, cells, count)}
    panels["Belief"] = as_rgb(belief, span)
    if result.appraisals:
        appraisal = result.appraisals[min(count, len(result.appraisals) - 1)]
        for title, scores in zip(("Exploration", "Exploitation"), appraisal[1:], strict=True):
            shown = np.zeros(cells.count) if scores is None else scores.astype(float)
            shown[result.order[:count]] = np.nan
            panels[title] = heat(cells.spread(shown))
    return panels


def _path(result: Searched, cells: Cells, count: int) -> np.ndarray:
    """The scene, dimmed where unmeasured, with targets in red; green cells held some target."""
    scene = as_rgb(result.mean if result.target is None else result.target, display_range(result))
    scene = scene * np.where(cells.mask(result.order[:count]), 1, 0.6)[..., None]
    zoom = max(2 * PANEL // scene.shape[1], 1)
    scene = scene.repeat(zoom, 0).repeat(zoom, 1)
    if result.labels is not None:
        inside = (result.labels > 0.5).repeat(zoom, 0).repeat(zoom, 1)
        scene[(inside != np.roll(inside, 2, 0)) | (inside != np.roll(inside, 2, 1))] = OUTLINE
    canvas = Image.fromarray((255 * scene).astype(np.uint8))
    pen, side = ImageDraw.Draw(canvas), zoom * np.array(cells.size[::-1])
    corners = np.stack(divmod(result.order[:count], cells.grid[1])[::-1], -1) * side
    if count > 1:
        pen.line([tuple(corner + side / 2) for corner in corners], PATH, 1)
    for corner, fraction in zip(corners, result.fractions, strict=False):
        pen.rectangle([*corner, *(corner + side - 1)], outline=HIT if fraction else MISS, width=2)
    return np.asarray(canvas) / 255
