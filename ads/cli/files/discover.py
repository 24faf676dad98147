"""From files of images and masks to a folder of results."""

from typing import Any

import numpy as np

from ads.animation import as_gif
from ads.cli.files.inputs import Images, counted, resizing
from ads.cli.files.run import PICTURES
from ads.io.folder import Folder
from ads.io.plots import FILE_DPI, as_png
from ads.io.report import Report
from ads.io.results import costs, write_arrays, write_summary
from ads.metrics import summarised
from ads.priors.base import Prior
from ads.tasks.discovery.pictures import search_figure, search_rounds
from ads.tasks.discovery.simulation import discover


def discover_files(
    prior: Prior,
    images: Images,
    targets: np.ndarray,
    folder: Folder,
    report: Report,
    **options: Any,
) -> str:
    """Returns a line that sums the search up. Scenes with no target are left out of its mean."""
    folder.reserve(PICTURES if options.get("record") else ())
    result = discover(prior, images.stack, targets, progress=True, **options)
    assert result.success is not None and result.target_cells is not None
    judged = result.success[result.target_cells > 0]
    summary = summarised({"success_rate": judged})
    summary |= {"scenes_with_targets": len(judged), "carry": bool(options.get("carry"))}
    write_arrays(folder, result.arrays(samples=False))
    if result.history:
        folder.write("result.png", as_png(search_figure(result), FILE_DPI))
        folder.write("acquisition.gif", as_gif(search_rounds(result)))
    resized, phrase = resizing(images.sizes, result.mean.shape[1:3])
    write_summary(folder, summary | resized | costs(result, images.names) | report.described())
    rate = "no target"
    if len(judged):
        rate = f"success rate {judged.mean():.3f} in the {len(judged)} with targets"
    scenes = counted(len(images.names), "scene") + phrase
    return f"{scenes} in {result.seconds:.2f} s: {rate}. Written to {folder.path}"
