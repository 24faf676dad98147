"""The picture of cleaned chirps."""

import numpy as np
from matplotlib.figure import Figure

from ads.ops.units import joined_pairs
from ads.tasks.radar.spectra import decibels, range_doppler, range_profiles


def before_and_after(received: np.ndarray, removed: np.ndarray) -> Figure:
    """The most disturbed chirp, and its frame's range profile and range-Doppler map."""
    frames = dict(zip(("Before", "After"), worst_frame(received, removed), strict=True))
    chirp = np.abs(frames["Before"] - frames["After"]).sum(1).argmax()
    figure = Figure(figsize=(10, 6.4 if len(frames["After"]) > 1 else 3.2), layout="constrained")
    (line, profile), *below = figure.subplots(min(len(frames["After"]), 2), 2, squeeze=False)
    for name, frame in frames.items():
        line.plot(frame[chirp].real, label=name, linewidth=0.8)
        profile.plot(decibels(range_profiles(frame).mean(0)), linewidth=1)
    line.set(title=f"Chirp {chirp}, real part", xlabel="Sample", ylabel="Share of the peak")
    profile.set(title="Range profile", xlabel="Range bin", ylabel="dB")
    line.legend()
    for axes in below:
        maps = [decibels(np.fft.fftshift(range_doppler(f), 0)) for f in frames.values()]
        count, length = maps[0].shape
        style = {"vmin": np.median(maps[1]) - 5, "vmax": np.max(maps), "aspect": "auto"}
        extent = (0, length, count - count // 2, -(count // 2))
        for ax, name, power in zip(axes, frames, maps, strict=True):
            drawn = ax.imshow(power, cmap="magma", extent=extent, **style)
            ax.set(title=f"{name}: range-Doppler", xlabel="Range bin", ylabel="Doppler bin")
        figure.colorbar(drawn, ax=axes, label="dB")
    return figure


def worst_frame(received: np.ndarray, removed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(chirps, samples) before and after, of the channel that lost most, scaled to its peak."""
    before, lost = (np.atleast_2d(joined_pairs(a)) for a in (received, removed))
    worst = np.unravel_index(np.abs(lost).max((-2, -1)).argmax(), lost.shape[:-2])
    frame = before[worst].astype(np.complex128)
    peak = np.abs(frame).max() or 1
    return frame / peak, (frame - lost[worst]) / peak
