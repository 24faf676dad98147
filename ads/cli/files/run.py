"""From input files to a folder of results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ads import limits
from ads.acquire.inputs import as_stack
from ads.acquire.result import Result
from ads.acquire.simulation import run
from ads.errors import require
from ads.fields import convert
from ads.io.read import read_source, stem
from ads.io.results import costs, write_result
from ads.io.source import Source
from ads.io.stacks import stack_sources
from ads.io.volumes import as_slices, write_fastmri, write_nifti
from ads.metrics import quality, summarised
from ads.ops.fourier import to_kspace
from ads.priors.base import Prior


def read_images(
    prior: Prior, sources: Iterable[Source], shape: Sequence[int] | None = None
) -> tuple[np.ndarray, list[str]]:
    """`shape` is the size that the work is done at, if that is not the prior's."""
    size = convert("shape", shape or prior.shape[:2], tuple[int, ...])
    require(len(size) == 2, f"shape must be (height, width), not {size}")
    limits.check_signal_shape((*size, 1))
    return stack_sources(
        sources, lambda data: as_stack(data, prior)[0], lambda _: size, prior.shape[2]
    )


def run_images(prior: Prior, sources: Iterable[Source], folder: Path, **options: Any) -> str:
    images, names = read_images(prior, sources, options.get("shape"))
    return save(run(prior, images, progress=True, **options), folder, names)


def run_volumes(
    prior: Prior,
    sources: Iterable[Source],
    folder: Path,
    kspace: bool = False,
    coil_axis: int | None = None,
    slice_axis: int | None = None,
    maps_file: str | None = None,
    **options: Any,
) -> Iterator[str]:
    """Single slices of one size make one stack. Several volumes get a subfolder each."""
    if maps_file:
        maps = as_slices(read_source(maps_file), False, coil_axis, slice_axis).data
        require(1 in maps.shape[:2], f"{maps_file} must hold one slice's coil maps")
        options["coil_maps"] = maps.reshape(-1, *maps.shape[2:])
    volumes = _joined(as_slices(source, kspace, coil_axis, slice_axis) for source in sources)
    volume, following, used = next(volumes), next(volumes, None), set()
    several = following is not None
    while True:
        name = stem(volume.path)
        require(name not in used, f"two inputs are called {name}; rename one, or run them apart")
        used.add(name)
        if volume.kspace or volume.data.shape[1] > 1:
            data = volume.data if volume.kspace else to_kspace(volume.data)
            result = run(prior, data, kspace=True, progress=True, **options)
        else:
            result = run(prior, volume.data[:, 0, ..., None], progress=True, **options)
        assert result.magnitude is not None
        place = folder / name if several else folder
        write_nifti(place / "magnitude.nii.gz", result.magnitude, volume)
        write_nifti(place / "std.nii.gz", result.std[..., 0], volume)
        write_fastmri(folder / "reconstructions" / f"{name}.h5", result.magnitude, volume)
        names = volume.names or [f"{name}[{i}]" for i in range(len(volume.data))]
        yield save(result, place, names, {"simulated_kspace": not volume.kspace})
        if following is None:
            return
        volume, following = following, next(volumes, None)


def _joined(volumes: Iterable[Source]) -> Iterator[Source]:
    """Runs of like single slices, which have no header of their own, become one volume."""
    alike: list[Source] = []

    def kind(volume: Source) -> object:
        plain = len(volume.data) == 1 and volume.header is None and volume.field_of_view is None
        return (volume.data.shape, volume.kspace) if plain else object()

    def whole() -> Source:
        data = np.concatenate([v.data for v in alike]) if len(alike) > 1 else alike[0].data
        return replace(alike[0], data=data, names=[v.path.name for v in alike if alike[1:]])

    for volume in volumes:
        if alike and kind(volume) != kind(alike[0]):
            yield whole()
            alike = []
        alike.append(volume)
    yield whole()


def save(
    result: Result, folder: Path, names: Sequence[str], notes: dict[str, Any] | None = None
) -> str:
    """Write a stack's result, with pictures if it was recorded. Returns a line that sums it up."""
    assert result.target is not None
    span, starts = result.span, range(0, len(result.target), 256)
    parts = [quality(result.target[i : i + 256], result.image[i : i + 256], span) for i in starts]
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    # An empty MRI slice has no range to be judged on.
    judged = result.target.any((1, 2, 3)) | (span is not None) | (not result.target.any())
    totals = summarised({name: values[judged] for name, values in scores.items()})
    summary = totals | (notes or {}) | costs(result, names)
    write_result(folder, result.arrays(samples=False) | scores, summary)
    if result.history:
        from ads.animation import animate
        from ads.io.plots import overview, save_figure

        save_figure(overview(result, names if len(names) > 1 else ()), folder / "result.png")
        animate(result, folder / "acquisition.gif")
    counted = f"{len(names)} input{'s' * (len(names) > 1)}"
    figures = "MAE {mae_normalised:.4f} on [-1, 1], PSNR {psnr:.1f} dB, SSIM {ssim:.3f}"
    figures = figures.format(**totals["metrics"])
    return f"{counted} in {result.seconds:.2f} s: {figures}. Written to {folder}"
