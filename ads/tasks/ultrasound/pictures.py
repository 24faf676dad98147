"""The picture of dehazed frames."""

import numpy as np
from matplotlib.figure import Figure

from ads.io.plots import as_rgb, show

MOST_ROWS = 4


def before_and_after(pictures: np.ndarray) -> Figure:
    """Of the (3, N, H, W) grey levels of the input, the signal and the haze."""
    count, height, width = pictures.shape[1:]
    rows = np.unique(np.linspace(0, count - 1, MOST_ROWS).round().astype(int))
    tall = float(np.clip(height / width, 0.6, 1.6))
    figure = Figure(figsize=(9, 3 * tall * len(rows) + 0.3), layout="constrained")
    for i, axes in zip(rows, figure.subplots(len(rows), 3, squeeze=False), strict=True):
        titles = ("Before", "After", "Haze")
        for ax, title, picture in zip(axes, titles, pictures[:, i], strict=True):
            show(ax, as_rgb(picture[..., None], (0, 1)), "" if i else title)
    return figure
