"""When things happen: the noise level of each step, and the picks that follow it."""

import numpy as np

from ads.ops.diffusion import cosine_levels
from ads.sampling.settings import Settings

# Tables are padded to a multiple of this, so that most numbers of steps share their programs.
TABLE_ROWS = 256


def step_table(settings: Settings) -> np.ndarray:
    """A row for each step: its level, the next level, eta, the weight and the temperature."""
    levels, steps = noise_levels(settings), settings.steps
    ancestral = np.sqrt(np.maximum(1 - (levels[1:] / levels[:-1]) ** 2, 0))
    # Once the picks are made, the particles need no more variety.
    cooled = np.arange(steps) >= settings.window[1] * steps
    columns = np.broadcast_arrays(
        levels[:-1],
        levels[1:],
        ancestral if settings.ancestral else settings.eta,
        settings.weights or settings.weight or 0.0,
        np.where(cooled, settings.temperature, 1),
    )
    return padded(np.stack(columns, 1).astype(np.float32))


def padded(table: np.ndarray) -> np.ndarray:
    return np.concatenate([table, table[-1:].repeat(-len(table) % TABLE_ROWS, 0)])


def noise_levels(settings: Settings) -> np.ndarray:
    """(steps + 1,) falling levels. The last is only where the last step would land."""
    steps = settings.steps
    if settings.levels:
        return np.array([*settings.levels, settings.levels[-1]], np.float32)
    if settings.schedule == "cosine":
        return cosine_levels(1 - np.arange(steps + 1) / steps).astype(np.float32)
    knee = min(settings.window[1] * steps, steps - 1.5)
    knots = np.log(np.array([settings.first_level, settings.pick_level, settings.last_level]))
    logs = np.interp(np.arange(steps + 1), [0, max(knee, 0.5), max(steps - 1, 1)], knots)
    return np.exp(logs).astype(np.float32)


def picks_due(settings: Settings, start: int, budget: int) -> np.ndarray:
    """(steps,): how many cells are measured before each step, given `start` before the first.

    The rest are spread evenly over the window, and all come before the last step.
    """
    first, last = (round(fraction * settings.steps) for fraction in settings.window)
    last = min(max(last, 1), settings.steps - 1)
    first, picks = min(first, last - 1), budget - start
    after = first + np.arange(picks) * (last - first) // max(picks, 1)
    return start + np.searchsorted(after, np.arange(settings.steps))


def picks_due_in_rounds(settings: Settings, start: int, budget: int) -> np.ndarray:
    """`picks_due` for a whole reverse process before each round of picks, and one after."""
    rounds = min(settings.rounds or budget, budget - start)
    counts = start + np.arange(rounds + 1) * (budget - start) // max(rounds, 1)
    return np.repeat(counts, settings.steps)


def level_of_mode(spectrum: np.ndarray, rank: float) -> float:
    """The noise level at which only the strongest `rank` modes of a signal still stand out."""
    return float(np.sqrt(np.quantile(spectrum, max(1 - rank / spectrum.size, 0))))
