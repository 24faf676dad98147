"""AdaSense with a freely designed sensing matrix (Elata et al., 2024)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from keras import ops

from ads.acquire.presets import completed
from ads.errors import require
from ads.ops.backend import Tensor, to_numpy
from ads.priors.base import Prior
from ads.sampling.sampler import CompiledSampler, Sampler, keys_of
from ads.sampling.settings import Settings
from ads.sensing import Cells, Measured, Sensor

DDRM = Settings(steps=25, particles=16, guidance="ddrm", eta=0.85, temperature=1.0, paired=False)


@dataclass(frozen=True)
class Projections(Sensor):
    """Inner products with the orthonormal rows of `maps`, (B, R, D). Unused rows are zero."""

    unitary = True

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        flat = ops.reshape(x, (*x.shape[:2], -1))
        return ops.einsum("bpd,brd->bpr", flat, maps)[:, :, None, :, None]


def adasense(
    prior: Prior,
    measure: Callable[[np.ndarray], np.ndarray],
    budget: int,
    rounds: int,
    settings: Settings = DDRM,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Posterior samples, (P, H, W, C), and the (budget, D) matrix that was designed.

    `measure(rows)` gives the products of (r, D) rows with the flattened signal, in [-1, 1].
    Each round measures the principal directions of new posterior samples.
    """
    require(1 <= rounds <= budget, "rounds must be from 1 to the budget")
    require(
        -(-budget // rounds) < settings.particles,
        "a round needs more particles than measurements; raise particles or rounds",
    )
    sensor = Projections(Cells((1, budget), (1, 1)))
    sampler = CompiledSampler(Sampler.of(prior, sensor, completed(settings, prior, sensor, budget)))
    rows = np.zeros((budget, int(np.prod(prior.shape))), np.float32)
    values, mask = np.zeros((1, 1, budget, 1), np.float32), np.zeros((1, 1, budget), bool)

    def sample(stage: int) -> np.ndarray:
        measured = Measured.of(values, mask)._replace(maps=rows[None].copy())
        return to_numpy(sampler.run(sampler.begin(keys_of([seed], stage)), measured).estimate)[0]

    for stage, new in enumerate(np.array_split(np.arange(budget), rounds)):
        flat = sample(stage).reshape(settings.particles, -1)
        centred = flat - flat.mean(0)
        directions = np.linalg.svd(centred - centred @ rows.T @ rows, full_matrices=False)[2]
        both = np.concatenate([rows[: new[0]], directions[: len(new)]])
        rows[new] = np.linalg.qr(both.T)[0].T[new]
        values[..., new, 0], mask[..., new] = measure(rows[new]), True
    return sample(rounds), rows
