"""What targets look like, learned from the cells that searches have uncovered."""

import numpy as np
from scipy.special import expit

HIDDEN, ADAM_STEPS, LEARNING_RATE = 16, 3, 0.01
MOST_EXAMPLES = 1024


class RewardModel:
    """A tiny network from a cell's pixels to its target fraction, trained by cross-entropy.

    It is NumPy, as a backend's call would cost more than its whole sum. Pass one model to several
    searches to carry what it has learned, and its examples, from scene to scene.
    """

    def __init__(self, seed: int = 0) -> None:
        self.rng, self.steps = np.random.default_rng(seed), 0
        self.cells: list[np.ndarray] = []
        self.fractions: list[float] = []
        self.weights: list[np.ndarray] = []

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        """(..., D) cells in [-1, 1] to (...) probabilities."""
        return self._forward(cells)[1] if self.weights else np.full(cells.shape[:-1], 0.5)

    def remember(self, cell: np.ndarray, fraction: float) -> None:
        self.cells = [*self.cells[1 - MOST_EXAMPLES :], cell]
        self.fractions = [*self.fractions[1 - MOST_EXAMPLES :], fraction]
        if not self.weights:
            first, second = self.rng.normal(size=(len(cell), HIDDEN)), self.rng.normal(size=HIDDEN)
            self.weights = [
                first / len(cell) ** 0.5,
                np.zeros(HIDDEN),
                second / HIDDEN,
                np.zeros(1),
            ]
            self.moments = [np.zeros((2, *w.shape)) for w in self.weights]
        for _ in range(ADAM_STEPS):
            self._step(np.stack(self.cells), np.array(self.fractions))

    def _forward(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, bias, second, offset = self.weights
        hidden = np.maximum(cells @ first.astype(cells.dtype) + bias.astype(cells.dtype), 0)
        return hidden, expit(hidden @ second + offset[0])

    def _step(self, cells: np.ndarray, fractions: np.ndarray) -> None:
        hidden, predicted = self._forward(cells)
        error = (predicted - fractions) / len(cells)
        back = np.outer(error, self.weights[2]) * (hidden > 0)
        gradients = cells.T @ back, back.sum(0), error @ hidden, error.sum(keepdims=True)
        self.steps += 1
        rate = LEARNING_RATE * np.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        for weight, moments, gradient in zip(self.weights, self.moments, gradients, strict=True):
            moments[0] += 0.1 * (gradient - moments[0])
            moments[1] += 0.001 * (gradient**2 - moments[1])
            weight -= rate * moments[0] / (np.sqrt(moments[1]) + 1e-8)
