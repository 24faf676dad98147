"""From files of images and masks to a folder of results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ads.cli.files.run import read_images
from ads.io.results import costs, write_result
from ads.io.source import Source
from ads.metrics import summarised
from ads.priors.base import Prior
from ads.tasks.discovery.simulation import discover


def discover_files(
    prior: Prior, sources: Iterable[Source], targets: np.ndarray, folder: Path, **options: Any
) -> str:
    """Returns a line that sums the search up. Scenes with no target are left out of its mean."""
    images, names = read_images(prior, sources, options.get("shape"))
    result = discover(prior, images, targets, progress=True, **options)
    assert result.success is not None and result.target_cells is not None
    judged = result.success[result.target_cells > 0]
    summary = summarised({"success_rate": judged})
    summary |= {"scenes_with_targets": len(judged), "carry": bool(options.get("carry"))}
    write_result(folder, result.arrays(samples=False), summary | costs(result, names))
    if result.history:
        from ads.io.plots import save_figure
        from ads.tasks.discovery.pictures import animate_search, search_figure

        save_figure(search_figure(result), folder / "result.png")
        animate_search(result, folder / "acquisition.gif")
    rate = "no target"
    if len(judged):
        rate = f"success rate {judged.mean():.3f} in the {len(judged)} with targets"
    scenes = f"{len(names)} scene{'s' * (len(names) > 1)}"
    return f"{scenes} in {result.seconds:.2f} s: {rate}. Written to {folder}"
