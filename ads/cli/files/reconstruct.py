"""From a file of existing measurements to a folder of results."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ads.acquire.existing import reconstruct
from ads.catalogue import default_prior
from ads.cli.files.inputs import counted, expected_by
from ads.cli.files.mri import Layout
from ads.errors import require
from ads.io.axes import Axes
from ads.io.folder import Folder
from ads.io.loading import load_prior
from ads.io.plots import FILE_DPI, as_png, overview
from ads.io.points import read_points
from ads.io.read import ending, located, read_source
from ads.io.report import Report
from ads.io.results import costs, write_arrays, write_summary
from ads.io.stacks import image_names, images_of
from ads.io.tables import TABLES
from ads.io.volumes import as_slices
from ads.priors.base import Prior

PICTURE = "result.png"


@dataclass(frozen=True)
class Existing:
    """A stack, its signals' names, and any `options` of `ads.reconstruct` that the file gives."""

    prior: Prior
    values: np.ndarray
    names: list[str]
    options: dict[str, Any] = field(default_factory=dict)


def existing(
    given: str,
    variable: str | None,
    size: Sequence[int] | None,
    prior_name: str | None,
    axes: Axes,
    layout: Layout,
    report: Report,
) -> Existing:
    path = located(given, variable)[0]
    if ending(path) in TABLES and (points := read_points(path, size)):
        report.note(points.note)
        own = {} if points.deviations is None else {"noise": points.deviations}
        return Existing(
            load_prior(prior_name or default_prior()), points.values[None], [given], own
        )
    require(size is None, "--size is for a CSV of positions; other inputs keep their own size")
    source = read_source(given, variable, report)
    mri = layout.kspace or source.kspace or source.data.dtype.kind == "c"
    prior = load_prior(prior_name or default_prior(bool(mri)))
    if not mri:
        require(layout.coils is None, "--coil-axis is for k-space; give --kspace, or drop it")
        expected = expected_by(prior)
        images = images_of(source, replace(axes, expected=expected), expected[2], report)
        return Existing(prior, images, image_names(source, len(images)))
    volume = as_slices(source, layout.kspace, layout.coils, layout.slices)
    require(volume.kspace, f"{path} is complex; if it is undersampled k-space, give --kspace")
    for note in volume.notes:
        report.note(note)
    return Existing(prior, volume.data, image_names(source, len(volume.data)), {"kspace": True})


def reconstruct_existing(
    found: Existing, folder: Folder, report: Report, plots: bool, **options: Any
) -> str:
    """Returns a line that sums the result up."""
    folder.reserve([PICTURE] * plots)
    require(
        options.keys() & {"mask", "noise"} or found.options or np.isnan(found.values).any(),
        "nothing marks the unmeasured pixels; give --mask, or save them as NaN",
    )
    result = reconstruct(found.prior, found.values, **found.options | options)
    write_arrays(folder, result.arrays(samples=False))
    if plots:
        names = found.names if len(found.names) > 1 else ()
        folder.write(PICTURE, as_png(overview(result, names), FILE_DPI))
    write_summary(folder, costs(result, found.names) | report.described())
    inputs, share = counted(len(found.names), "input"), f"{result.mask.mean():.1%} measured"
    spread = np.sqrt(np.mean(np.square(result.std, dtype=float)))
    return (
        f"{inputs}, {share}, in {result.seconds:.2f} s: the error bar's root mean square is "
        f"{spread:.3g}. Written to {folder.path}"
    )
