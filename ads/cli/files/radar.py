"""From a file of chirps to a folder of results."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ads.errors import require
from ads.io.plots import save_figure
from ads.io.results import costs, write_result
from ads.io.source import Source
from ads.priors.base import Prior
from ads.tasks.radar.mitigation import as_chirps, remove_interference
from ads.tasks.radar.spectra import decibels, range_doppler, range_profiles
from ads.tasks.separation import Separation


def mitigate_file(
    source: Source, prior: Prior | None, folder: Path, plots: bool, **options: Any
) -> str:
    require(source.axes is None, f"{source.path} holds images; give an array of samples")
    result = remove_interference(source.data, prior, progress=True, **options)
    hit = np.asarray(as_chirps(result.noise).any(-1))
    before, after = (float(np.median(decibels(range_profiles(x)))) for x in _worst_frame(result))
    metrics = {"chirps": hit.size, "interfered": int(hit.sum()), "floor_lowered_db": before - after}
    arrays = {"signal": result.signal, "noise": result.noise, "interfered": hit}
    write_result(folder, arrays, {"metrics": metrics, **costs(result, [source.path.name])})
    if plots:
        save_figure(before_and_after(result), folder / "result.png")
    return (
        f"Cleaned {hit.sum():,} of {hit.size:,} chirps in {result.seconds:.2f} s; "
        f"the noise floor fell by {before - after:.1f} dB. Written to {folder}"
    )


def before_and_after(result: Separation) -> Figure:
    """The most disturbed chirp, and its frame's range profile and range-Doppler map."""
    frames = dict(zip(("Before", "After"), _worst_frame(result), strict=True))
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


def _worst_frame(result: Separation) -> tuple[np.ndarray, np.ndarray]:
    """(chirps, samples) before and after, of the channel that lost most, scaled to its peak."""
    before, lost = (np.atleast_2d(as_chirps(a)) for a in (result.mixture, result.noise))
    worst = np.unravel_index(np.abs(lost).max((-2, -1)).argmax(), lost.shape[:-2])
    frame = before[worst].astype(np.complex128)
    peak = np.abs(frame).max() or 1
    return frame / peak, (frame - lost[worst]) / peak
