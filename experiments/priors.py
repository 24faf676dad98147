"""Train one of the priors under models/ again, from its recipe."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

import numpy as np

import ads
from ads.catalogue import PRIOR_FILE, SAMPLES
from ads.tasks.radar.fmcw import training_interference
from ads.tasks.ultrasound.haze import training_haze
from ads.training.train import checkpoint_of
from experiments.data import load_images, local_array, local_file
from experiments.discovery import AERIAL, TUMOURS
from experiments.shapes import synthetic_pictures

MODELS = Path(__file__).parents[1] / "models"


def digits() -> np.ndarray:
    """The training digits, less those that ship as samples."""
    shipped = {digit.tobytes() for digit in np.load(SAMPLES / "digits.npy")}
    images = load_images("mnist", "train")
    return images[[image.tobytes() not in shipped for image in images]]


def cats() -> np.ndarray:
    extra = local_array("afhq_cats/afhq_cats_extra.npz", "train")
    return np.concatenate([extra, load_images("cats", "train")])


def pictures() -> np.ndarray:
    """Photographs are most of the set, so the micrographs come twice. Validation stays last."""
    real, kinds = (np.load(local_file("general/general.npz"))[key] for key in ("train", "kind"))
    micrographs = real[:-66][kinds[:-66] != "photo"]
    return np.concatenate([synthetic_pictures(1300), micrographs, real])


DATA: dict[str, Callable[[], np.ndarray]] = {
    "general": pictures,
    "mnist": digits,
    "mnist-ddim": digits,
    "brain-mri": lambda: load_images("ixi", "train"),
    "cats": cats,
    "aerial": lambda: local_array(AERIAL, "train"),
    "brain-tumour": lambda: local_array(TUMOURS, "train"),
    "echo": lambda: local_array("camus/camus_frames.npz", "train"),
    "haze": lambda: training_haze(3000, (112, 112)),
    "radar": lambda: training_interference(100_000),
    "celeba": lambda: load_images("celeba", "train"),
}


def main() -> None:
    parser = ArgumentParser("python -m experiments.priors", description=__doc__)
    parser.add_argument("name", choices=DATA)
    parser.add_argument("--recipe", help="'paper', or a YAML file; default: the prior's own")
    parser.add_argument("--out", help="default: the prior's file under models/")
    parser.add_argument("--overwrite", action="store_true")
    arguments = parser.parse_args()
    folder, signals = MODELS / arguments.name, DATA[arguments.name]()
    out = Path(arguments.out or folder / PRIOR_FILE)
    if out.exists() and not arguments.overwrite:
        parser.error(f"{out} exists; pass --overwrite or --out")
    # A second recipe fine-tunes the result of the first.
    first, second = arguments.recipe or folder / "recipe.yaml", folder / "recipe-2.yaml"
    size = {"size": 32} if arguments.name.startswith("mnist") else {}
    if arguments.recipe or not second.exists():
        ads.train(signals, out, first, overwrite=True, verbose=True, **size)
        return
    halfway = out.with_name(f"first-{out.name}")
    checkpoint = checkpoint_of(out)
    if not (halfway.exists() and checkpoint and checkpoint.exists()):
        ads.train(signals, halfway, first, overwrite=True, verbose=True, **size)
    ads.train(signals, out, second, start=ads.load_prior(halfway), overwrite=True, verbose=True)
    halfway.unlink()


if __name__ == "__main__":
    main()
