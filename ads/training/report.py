"""A picture of what training gave."""

import numpy as np
from matplotlib.figure import Figure, FigureBase

from ads.io.plots import as_rgb, show
from ads.ops.units import as_complex
from ads.priors.base import Prior
from ads.sampling.unconditional import draw_samples


def training_figure(prior: Prior) -> Figure:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    right: FigureBase = figure
    if not prior.any_picture:  # which completes pictures, and makes none up
        left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(3, 2))[0]
        left.suptitle("Samples from the prior")
        for ax, x in zip(left.subplots(2, 4).flat, draw_samples(prior, 8), strict=True):
            show(ax, as_rgb(as_complex(x), (0, 1)) if prior.is_complex else as_rgb(x, (-1, 1)), "")
    if losses := prior.provenance.get("losses"):
        ax = right.subplots()
        ax.plot(np.linspace(0, prior.provenance["steps"], len(losses)), losses)
        ax.set(xlabel="Step", ylabel="Training loss", yscale="log")
    return figure
