"""LOUPE (Bahadir et al., 2020): one probability a line, learned together with a U-Net."""

from pathlib import Path

import keras
import numpy as np
from keras import ops

from ads.io.archive import prefixed, read_archive, section, write_archive
from ads.networks import CompactUNet
from ads.ops.backend import Tensor, jit, to_numpy
from ads.ops.fourier import centred_fft2, multiply, to_image, to_kspace
from ads.ops.random import Draws
from ads.ops.units import as_pairs, brightness
from ads.sensing.phase import with_smooth_phase
from ads.training.augment import crop
from ads.training.fit import fit
from ads.training.recipe import Recipe
from experiments.evaluation import Row
from experiments.mri_scores import scored
from experiments.sweep import Arrays

PROBABILITY_SLOPE, DRAW_SLOPE = 5.0, 12.0
# The last part of training has the thresholded mask, so that the network knows it.
RELAXED_SHARE = 0.4
BATCH, BAND = 12, 32


class Loupe(keras.Model):
    def __init__(self, lines: int, budget: int) -> None:
        super().__init__()
        self.budget, self.unet = budget, CompactUNet(2, (32, 64, 96))
        start = 0.4 - np.abs(np.linspace(-1.2, 1.2, lines, dtype=np.float32))
        self.logits = self.add_weight(shape=(lines,), initializer=lambda *_, **__: start)
        self.built = True

    def probabilities(self) -> Tensor:
        """Rescaled so that the expected number of lines is the budget."""
        raw = ops.sigmoid(PROBABILITY_SLOPE * ops.convert_to_tensor(self.logits))
        mean, wanted = ops.mean(raw), self.budget / raw.shape[0]
        return ops.where(
            mean > wanted, raw * wanted / mean, 1 - (1 - raw) * (1 - wanted) / (1 - mean)
        )

    def chosen(self) -> np.ndarray:
        ranks = np.argsort(np.argsort(-to_numpy(self.logits.value)))
        return (ranks < self.budget).astype(np.float32)

    def call(self, kspace: Tensor, lines: Tensor) -> Tensor:
        """(N, H, W, 2) k-space and (N or 1, W) line weights to (N, H, W) magnitudes."""
        image = centred_fft2(kspace * lines[:, None, :, None], inverse=True)
        change = self.unet.unet(3 * image, ops.ones((1, 1, 1, 1)))[..., 0]
        return ops.sqrt(ops.sum(image**2, -1) + 1e-8) + 0.1 * change


def normalised(kspace: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, H, W) k-space as pairs, scaled by its four central lines; and the scales."""
    centre = np.abs(np.arange(kspace.shape[-1]) - kspace.shape[-1] // 2 + 0.5) < 2
    scales = np.array([2 * brightness(np.abs(x)) or 1 for x in to_image(kspace * centre)], "f")
    return as_pairs((kspace / scales[:, None, None])[..., None]), scales[:, None, None]


def train_loupe(slices: np.ndarray, budget: int, steps: int, path: Path) -> None:
    """On (N, H, W) magnitudes with simulated phase."""
    model = Loupe(slices.shape[2], budget)
    images = with_smooth_phase(slices)
    images = as_pairs((images / normalised(to_kspace(images))[1])[..., None])

    def error(batch: Tensor, draws: Draws, lines: Tensor) -> Tensor:
        # Rows are independent under line sampling, so a band of them is a cheaper example.
        band, angle = crop(batch, (BAND,), draws), draws.uniform((BATCH, 1, 1, 1), -np.pi, np.pi)
        band = multiply(band, ops.concatenate([ops.cos(angle), ops.sin(angle)], -1))
        return ops.abs(model(centred_fft2(band), lines) - ops.sqrt(ops.sum(band**2, -1)))

    def relaxed(batch: Tensor, draws: Draws) -> Tensor:
        chance = draws.uniform((BATCH, slices.shape[2]))
        return error(batch, draws, ops.sigmoid(DRAW_SLOPE * (model.probabilities() - chance)))

    first = max(round(RELAXED_SHARE * steps), 1)
    fit(model, relaxed, images, Recipe(batch=BATCH, steps=first))
    lines, model.logits.trainable = model.chosen()[None], False

    def fixed(batch: Tensor, draws: Draws) -> Tensor:
        return error(batch, draws, ops.convert_to_tensor(lines))

    fit(model, fixed, images, Recipe(batch=BATCH, steps=max(steps - first, 1), seed=1))
    arrays = prefixed("weights", model.unet.arrays()) | {"lines": lines}
    write_archive(path, "checkpoint", arrays, {"identity": f"LOUPE, {steps} steps"})


def score_loupe(row: Row, kspace: np.ndarray, seeds: list[int]) -> Arrays:
    arrays, _ = read_archive(row.options["file"], "checkpoint")
    model, lines = Loupe(kspace.shape[-1], row.budget), arrays["lines"]
    model.unet.assign(section(arrays, "weights"))
    pairs, scales = normalised(kspace[:, 0] * lines)
    magnitude = np.maximum(to_numpy(jit(model, model.weights)(pairs, lines)), 0) * scales
    mask = np.broadcast_to(lines[:, None] > 0, magnitude.shape)
    return scored(kspace, magnitude, mask) | {"calls": np.ones(len(kspace))}
