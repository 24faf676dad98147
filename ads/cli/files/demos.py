"""The demonstrations: each writes a result folder, and returns a line that sums it up.

Each imports what it alone needs, as most of a demonstration's time is imports.
"""

from pathlib import Path

import numpy as np

from ads.catalogue import SAMPLES
from ads.cli.files.inputs import Images
from ads.cli.files.resuming import Runner
from ads.io.folder import Folder
from ads.io.loading import load_prior
from ads.io.report import Report
from ads.io.source import Source


def digit(folder: Folder, seed: int, plots: bool) -> str:
    from ads.cli.files.run import run_images

    images = _images("digits.npy", np.load(SAMPLES / "digits.npy")[0, ..., None])
    runner = Runner(load_prior("mnist"), "mnist", folder)
    return run_images(runner, images, Report(), budget=100, seed=seed, record=plots)


def picture(folder: Folder, seed: int, plots: bool) -> str:
    from ads.cli.files.run import run_images
    from ads.io.read import read_source

    images = _images("micrograph.png", read_source(SAMPLES / "micrograph.png").data[0])
    runner = Runner(load_prior("general"), "general", folder)
    line = run_images(runner, images, Report(), budget="10%", seed=seed, record=plots)
    return f"An electron micrograph of axons, from a tenth of its pixels.\n{line}"


def mri(folder: Folder, seed: int, plots: bool) -> str:
    from ads.cli.files.mri import Layout, run_volumes
    from ads.sensing.phase import with_smooth_phase

    file, report = SAMPLES / "brain.npy", Report()
    volumes = list(Layout().volumes([Source(file, with_smooth_phase(np.load(file)))], report))
    options = {"measure": "kspace-lines", "budget": "25%", "seed": seed, "record": plots}
    runner = Runner(load_prior("brain-mri"), "brain-mri", folder)
    (line,) = run_volumes(runner, lambda: volumes, report, **options)
    return f"An IXI test slice with simulated phase, 32 of 128 lines.\n{line}"


def discover(folder: Folder, seed: int, plots: bool) -> str:
    from ads.cli.files.discover import discover_files

    with np.load(SAMPLES / "aerial.npz") as scene:
        images, buildings = _images("aerial.npz", scene["image"]), scene["buildings"]
    options = {"budget": 48, "seed": seed, "record": plots}
    line = discover_files(load_prior("aerial"), images, buildings, folder, Report(), **options)
    return f"Looking for buildings in 48 of the 256 cells of an aerial test patch.\n{line}"


def radar(folder: Folder, seed: int, plots: bool) -> str:
    from ads.cli.files.radar import mitigate_file
    from ads.io.axes import Axes
    from ads.tasks.radar.fmcw import simulate

    source = Source(
        Path("simulated"), simulate(snr=0, inr=20, interferers=2, seed=seed)[0].received
    )
    line = mitigate_file(source, Axes(), None, folder, Report(), plots)
    return f"A simulated frame of five targets and two interferers.\n{line}"


def _images(name: str, image: np.ndarray) -> Images:
    return Images(image.reshape(1, *image.shape[-3:]), [name], [image.shape[-3:-1]])


DEMOS = {"digit": digit, "picture": picture, "mri": mri, "discover": discover, "radar": radar}
