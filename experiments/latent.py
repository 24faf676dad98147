"""A small VAE on MNIST: latent diffusion under PSLD, and van de Camp's MCMC on its codes."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np

import ads
from experiments.evaluation import launch, parser_for

CODES, HIDDEN, SIDE = 24, 384, 32
# The deviation of the decoder's Gaussian likelihood.
BLUR = 0.3
SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 16, "training_steps": 1500},
    "full": {"count": 64, "training_steps": 4000},
}
MCMC = {
    "guidance": "langevin",
    "weight": 1,
    "schedule": "geometric",
    "first_level": 3,
    "pick_level": 0.5,
    "last_level": BLUR,
}
METHODS: dict[str, dict[str, Any]] = {
    "PSLD, entropy": {},
    "PSLD, random": {"policy": "random"},
    "van de Camp: MCMC, 10 rounds": {**MCMC, "policy": "van-de-camp", "rounds": 10},
    "MCMC, random": {**MCMC, "policy": "random"},
}


def latent_digits(images: np.ndarray, steps: int) -> Any:
    """A latent prior from (N, H, W, 1) bytes: a VAE, and a mixture prior over its codes."""
    import keras
    from keras import layers, ops

    from ads.ops.backend import to_numpy
    from ads.ops.image import resize
    from ads.training.fit import fit
    from ads.training.recipe import Recipe

    def dense(inputs: int, outputs: int, seed: int) -> keras.Model:
        sizes = [(HIDDEN, "silu"), (HIDDEN, "silu"), (outputs, None)]
        starts = (keras.initializers.GlorotUniform(seed + i) for i in range(3))
        stack = [
            layers.Dense(*size, kernel_initializer=k) for size, k in zip(sizes, starts, strict=True)
        ]
        return keras.Sequential([keras.Input((inputs,)), *stack])

    encoder, decoder = dense(SIDE**2, 2 * CODES, 0), dense(CODES, SIDE**2, 3)
    signals = resize(images.astype(np.float32), (SIDE, SIDE)) / np.float32(127.5) - 1

    def moments(x: Any) -> Any:
        return ops.split(
            ops.reshape(encoder(ops.reshape(x + 1, (-1, SIDE**2))), (-1, 1, CODES, 2)), 2, -1
        )

    def decode(code: Any) -> Any:
        return ops.reshape(
            ops.tanh(decoder(ops.reshape(code, (-1, CODES))) - 1), (-1, SIDE, SIDE, 1)
        )

    def loss(x: Any, draws: Any) -> Any:
        mean, log_std = moments(x)
        code = mean + ops.exp(log_std) * draws.normal(mean.shape)
        misfit = ops.sum((decode(code) - x) ** 2, (1, 2, 3)) / BLUR**2
        return (misfit + ops.sum(mean**2 + ops.exp(2 * log_std) - 2 * log_std, (1, 2, 3))) / SIDE**2

    both = keras.Model([*encoder.inputs, *decoder.inputs], [*encoder.outputs, *decoder.outputs])
    fit(
        both,
        loss,
        signals,
        Recipe(optimizer="adamw", learning_rate=1e-3, batch=128, steps=steps),
        progress_bar=False,
    )
    examples = to_numpy(moments(signals[:20_000])[0])
    codes = ads.train(
        examples, network="mixture", clusters=32, rank=12, value_range=(-4, 4), calibrate=0
    )
    return ads.latent_prior(codes, lambda x: moments(x)[0], decode, (0, 255))


def experiment(arguments: Namespace) -> None:
    from ads.io.plots import overview, save_figure
    from ads.metrics import mae
    from experiments.data import load_images
    from experiments.report import cell, markdown, write_markdown

    prior = latent_digits(load_images("mnist", "train"), arguments.training_steps)
    images, lines = load_images("mnist", "test", arguments.data, arguments.count), []
    for name, options in METHODS.items():
        results = [
            ads.run(prior, images, "pixels", b, seed=range(len(images)), **options)
            for b in (25, 100)
        ]
        errors = [cell(mae(r.target, r.mean) / 127.5, 4) for r in results]
        lines.append([name, len(images), results[0].network_calls, *errors])
        if not options:
            save_figure(overview(results[1]), arguments.out / "psld.png")
    table = markdown(["Method", "n", "Decoder calls", "25 pixels", "100 pixels"], lines)
    write_markdown(arguments.out / "table.md", ["# Latent priors: MAE on [-1, 1]", table])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("latent", __doc__, "data count")
    parser.add_argument("--training-steps", type=int, help="of the VAE")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
