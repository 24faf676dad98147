"""Where the experiments' data comes from."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import InputError, lookup
from ads.io.read import read_source, read_sources
from ads.io.stacks import stack_sources
from ads.ops.image import resize
from ads.training.data import working_size

# Under the folder that ADS_TEST_DATA names: each set's file, and its training and test arrays.
LOCAL = {
    "mnist": ("mnist/mnist.npz", "x_train", "x_test"),
    "cats": ("afhq_cats/afhq_cats.npz", "train", "test"),
    "ixi": ("ixi_t1/ixi_t1.npz", "train", "test"),
}
TFDS = {"mnist": "mnist", "celeba": "celeb_a"}
CELEBA_SIZE = (128, 128)


def local_file(name: str) -> Path:
    if "ADS_TEST_DATA" not in os.environ:
        raise InputError(f"set ADS_TEST_DATA to the folder that holds data/{name}, or pass --data")
    return Path(os.environ["ADS_TEST_DATA"], "data", name)


def local_array(name: str, key: str) -> np.ndarray:
    return read_source(f"{local_file(name)}:{key}").data


def load_images(name: str, split: str, given: str | None = None, count: int | None = None) -> Any:
    """(N, H, W, C) images of the "train" or "test" split; with `count`, that many, evenly spaced.

    `given` is a folder, zip or array, or "tfds". Without it, a set comes from ADS_TEST_DATA where
    that is set, and otherwise from tensorflow-datasets.
    """
    if given is None and name in LOCAL and ("ADS_TEST_DATA" in os.environ or name not in TFDS):
        file, train, test = LOCAL[name]
        given = f"{local_file(file)}:{train if split == 'train' else test}"
    if given in (None, "tfds"):
        return _from_tfds(lookup(TFDS, name, "tensorflow-datasets set"), split, count)
    return evenly(stack_sources(read_sources([str(given)]), np.asarray, working_size)[0], count)


def evenly(items: Any, count: int | None) -> Any:
    count = min(count or len(items), len(items))
    return items[np.arange(count) * len(items) // count]


def _from_tfds(name: str, split: str, count: int | None) -> np.ndarray:
    try:
        import tensorflow_datasets as tfds
    except ImportError as error:
        raise InputError("install the package's experiments extra, or pass --data") from error
    layout = {"file_format": "array_record"}
    try:
        records = tfds.data_source(name, split=split, builder_kwargs=layout)
    except Exception as error:  # a failed download, or an earlier copy in another format
        raise InputError(
            f"tensorflow-datasets cannot give {name} ({error}); pass a folder or zip as --data"
        ) from error
    images = (records[int(i)]["image"] for i in evenly(np.arange(len(records)), count))
    if name == "celeb_a":
        images = (resize(image, CELEBA_SIZE).round().astype(np.uint8) for image in images)
    return np.stack(list(images))
