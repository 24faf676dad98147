"""Training data: split, brought to the prior's size and range, and drawn in batches."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ads import limits
from ads.acquire.inputs import numeric
from ads.errors import lookup, require
from ads.ops.backend import Tensor, jit, to_numpy
from ads.ops.image import resize
from ads.ops.random import Draws, key_of
from ads.ops.units import Units, training_range
from ads.priors.base import Prior
from ads.training.augment import AUGMENTATIONS
from ads.training.recipe import Recipe

LARGEST_SIDE = 128
PART = 256


def as_signals(data: Any, channel_axis: int | None = None) -> np.ndarray:
    """(N, H, W, C) from a stack of images, or of 1-D signals, which are one pixel high."""
    array = numeric(data, "the data")
    shape = array.shape
    require(2 <= array.ndim <= 4, f"the data has shape {shape}; give a stack of signals or images")
    if channel_axis is not None:
        valid = -array.ndim < channel_axis < array.ndim and channel_axis and array.ndim > 2
        require(valid, f"the channel axis of shape {shape} cannot be {channel_axis}")
        array = np.moveaxis(array, channel_axis, -1)
    else:
        clear = {2: True, 3: shape[-1] > 4 or shape[-1] == 1, 4: not shape[1] <= 4 < shape[-1]}
        require(
            clear[array.ndim],
            f"the data has shape {shape}; say which axis is channels with channel_axis",
        )
        array = array if array.ndim == 4 or shape[-1] == 1 else array[..., None]
    return array[:, None] if array.ndim == 3 else array


def working_size(shape: tuple[int, ...]) -> tuple[int, int]:
    """Large images are shrunk, unless a size is asked for: they would take hours to learn."""
    factor = 1 if shape[0] == 1 else min(LARGEST_SIDE / max(shape), 1)
    return max(round(shape[0] * factor), 1), max(round(shape[1] * factor), 1)


@dataclass(frozen=True)
class TrainingData:
    """`signals` is (N, H, W, C) in the data's own units, and is read only a batch at a time."""

    signals: Any
    recipe: Recipe
    value_range: tuple[float, float]
    training: np.ndarray
    validation: np.ndarray

    @classmethod
    def split(cls, signals: Any, recipe: Recipe) -> "TrainingData":
        """Hold out the last `recipe.validation` signals, or else a random twentieth."""
        parts = _parted(len(signals), recipe.validation, recipe.seed)
        size = recipe.size or working_size(signals.shape[1:3])
        recipe = replace(recipe, size=(1 if signals.shape[1] == 1 else size[0], size[-1]))
        limits.check_signal_shape((size[0], size[-1], signals.shape[3]))
        return cls(signals, recipe, training_range(signals, recipe.value_range), *parts)

    @property
    def is_complex(self) -> bool:
        return self.signals.dtype.kind == "c" or "mri" in self.recipe.augment

    def prepared(self, indices: np.ndarray) -> np.ndarray:
        """These signals at the prior's size and in its range."""
        paired = np.iscomplexobj(self.signals)
        batch = Units.of_range(self.value_range, paired).to_prior(self.signals[indices])
        assert self.recipe.size is not None
        batch = resize(batch, (self.recipe.size[0], self.recipe.size[1]))
        return batch if paired else np.clip(batch, -1, 1)

    def __len__(self) -> int:
        return len(self.training)

    def __getitem__(self, places: np.ndarray) -> np.ndarray:
        """The training signals at these places, prepared a part at a time to spare memory."""
        parts = np.array_split(np.sort(self.training[places]), -(-len(places) // PART))
        return np.concatenate([self.prepared(part) for part in parts])

    def augmented(self, batch: Tensor, draws: Draws) -> Tensor:
        for name in self.recipe.augment:
            batch = lookup(AUGMENTATIONS, name, "augmentation")(batch, draws)
        return batch

    def sample(self, most_values: int) -> np.ndarray:
        """Augmented signals as training will see them: at least 16, if there are so many."""
        count = min(len(self), max(most_values // self[np.arange(1)].size, 16))
        batch = self[np.random.default_rng(self.recipe.seed).choice(len(self), count, False)]
        if not self.recipe.augment:
            return batch
        augmented = jit(lambda batch, key: self.augmented(batch, Draws(key)))
        return to_numpy(augmented(batch, key_of(self.recipe.seed)))

    def fingerprint(self) -> str:
        """Quick, and enough to recognise a data set."""
        return _fingerprint(self.signals, self.training)

    def digest(self) -> str:
        """Of every value, so that no change goes unseen."""
        digest = hashlib.sha256()
        for first in range(0, len(self.signals), PART):
            digest.update(np.ascontiguousarray(self.signals[first : first + PART]).data)
        return digest.hexdigest()


def held_out_by(prior: Prior, signals: np.ndarray) -> np.ndarray | None:
    """The validation signals' numbers, if these are the signals that `prior` was trained from."""
    recipe = prior.provenance.get("recipe", {})
    if "data" not in prior.provenance or len(signals) <= prior.provenance["signals"]:
        return None
    training, validation = _parted(len(signals), recipe["validation"], recipe["seed"])
    return validation if _fingerprint(signals, training) == prior.provenance["data"] else None


def _parted(count: int, last: int | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    held, order = last or min(max(count // 20, 1), 500), np.arange(count)
    require(count > held, f"{count} signals are too few to train on; give a folder or a stack")
    if not last:
        np.random.default_rng(seed).shuffle(order)
    return order[:-held], np.sort(order[-held:])


def _fingerprint(signals: np.ndarray, training: np.ndarray) -> str:
    some = np.ascontiguousarray(signals[np.sort(training[:256])])
    return hashlib.sha256(some.tobytes() + repr(signals.shape).encode()).hexdigest()[:16]
