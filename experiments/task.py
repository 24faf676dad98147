"""Measuring for a task: how well a classifier reads digits that were measured for it."""

from argparse import Namespace
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

import ads
from experiments.data import evenly, local_array
from experiments.evaluation import launch, parser_for

SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 500, "budgets": [15]},
    "full": {"count": 2000, "budgets": [10, 15, 25]},
}
MNIST, VALIDATION = "mnist/mnist.npz", 1000


@cache
def classifier() -> Any:
    """From (N, 32, 32, 1) digits in [-1, 1] to ten probabilities."""
    import keras

    from ads.ops.image import resize

    keras.utils.set_random_seed(0)
    images, labels = (local_array(MNIST, key)[:-VALIDATION] for key in ("x_train", "y_train"))
    layers = keras.layers
    hidden = [layers.Flatten(), layers.GaussianNoise(0.5), layers.Dense(256, "silu")]
    model = keras.Sequential([keras.Input((32, 32, 1)), *hidden, layers.Dense(10, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(resize(images[..., None], (32, 32)) / 127.5 - 1, labels, 256, 4, verbose=0)
    return model


def recognised(digits: np.ndarray, labels: np.ndarray, budget: int, policy: Any) -> np.ndarray:
    """Whether the classifier, averaged over the samples, names each digit."""
    result = ads.run("mnist", digits, budget=budget, policy=policy, seed=range(len(digits)))
    chances = classifier().predict(result.samples.reshape(-1, 32, 32, 1) / 127.5 - 1, verbose=0)
    return chances.reshape(len(digits), -1, 10).mean(1).argmax(1) == labels


def experiment(arguments: Namespace) -> None:
    from experiments.report import cell, markdown, write_markdown

    test = [evenly(local_array(MNIST, key), arguments.count) for key in ("x_test", "y_test")]
    lines = []
    for budget in arguments.budgets:
        policies = "entropy", ads.task_policy(classifier())
        entropy, task = (100.0 * recognised(test[0], test[1], budget, p) for p in policies)
        lines.append([budget, len(task), *(cell(x, 1) for x in (entropy, task, task - entropy))])
    table = markdown(["Pixels", "n", "`entropy`", "`task_policy`", "Gain"], lines)
    write_markdown(arguments.out / "table.md", ["# Accuracy, %, on MNIST test digits", table])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("task", __doc__, "count")
    parser.add_argument("--budgets", type=int, nargs="+", help="in pixels")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
