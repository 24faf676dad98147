"""The demonstrations: each writes a result folder, and returns a line that sums it up."""

from pathlib import Path

import numpy as np

from ads.catalogue import SAMPLES
from ads.cli.files.discover import discover_files
from ads.cli.files.radar import mitigate_file
from ads.cli.files.run import run_images, run_volumes
from ads.io.loading import load_prior
from ads.io.source import Source
from ads.sensing.phase import with_smooth_phase
from ads.tasks.radar.fmcw import simulate


def digit(folder: Path, seed: int, plots: bool) -> str:
    file = SAMPLES / "digits.npy"
    source = Source(file, np.load(file)[:1])
    return run_images(load_prior("mnist"), [source], folder, budget=100, seed=seed, record=plots)


def mri(folder: Path, seed: int, plots: bool) -> str:
    file = SAMPLES / "brain.npy"
    source = Source(file, with_smooth_phase(np.load(file)))
    options = {"measure": "kspace-lines", "budget": "25%", "seed": seed, "record": plots}
    (line,) = run_volumes(load_prior("brain-mri"), [source], folder, **options)  # type: ignore[arg-type]
    return f"An IXI test slice with simulated phase, 32 of 128 lines.\n{line}"


def discover(folder: Path, seed: int, plots: bool) -> str:
    file = SAMPLES / "aerial.npz"
    with np.load(file) as scene:
        source, buildings = Source(file, scene["image"]), scene["buildings"]
    options = {"budget": 48, "seed": seed, "record": plots}
    line = discover_files(load_prior("aerial"), [source], buildings, folder, **options)
    return f"Looking for buildings in 48 of the 256 cells of an aerial test patch.\n{line}"


def radar(folder: Path, seed: int, plots: bool) -> str:
    scene, _ = simulate(snr=0, inr=20, interferers=2, seed=seed)
    line = mitigate_file(Source(Path("simulated"), scene.received), None, folder, plots)
    return f"A simulated frame of five targets and two interferers.\n{line}"


DEMOS = {"digit": digit, "mri": mri, "discover": discover, "radar": radar}
