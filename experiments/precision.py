"""What TF32 and bfloat16 convolutions do to results. TF32 is simulated, which needs JAX."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np

import ads
from experiments.evaluation import launch, parser_for

SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 128, "slices": 8},
    "full": {"count": 500, "slices": 48},
}


def in_tf32(x: Any, kernel: Any, *rest: Any) -> Any:
    """As a GPU's tensor cores do it: factors of 10 mantissa bits, summed in float32."""
    from jax.lax import reduce_precision

    from ads.ops.backend import convolve

    return convolve(reduce_precision(x, 8, 10), reduce_precision(kernel, 8, 10), *rest)


def scores(precision: str, digits: np.ndarray, kspace: np.ndarray) -> list[np.ndarray]:
    """The digits' MAE and the slices' PSNR. Newly loaded priors share no compiled program."""
    from ads.metrics import mae
    from experiments.mri_scores import LINES, scored

    simulated = precision == "TF32"
    given: dict[str, Any] = {"precision": "float32" if simulated else precision}
    with patch("ads.networks.layers.convolve", in_tf32) if simulated else nullcontext():
        found = ads.run(ads.load_prior("mnist"), digits, budget=100, **given)
        brains = ads.run(ads.load_prior("brain-mri"), kspace, LINES, 32, kspace=True, **given)
    psnr = scored(kspace, brains.magnitude, brains.mask)["psnr"]
    return [mae(found.target, found.mean) / 127.5, psnr]


def experiment(arguments: Namespace) -> None:
    from experiments.data import load_images
    from experiments.fastmri import ixi_kspace
    from experiments.report import cell, markdown, write_markdown

    data = load_images("mnist", "test", None, arguments.count), ixi_kspace("test", arguments.slices)
    exact = scores("float32", *data)
    lines = [["float32", cell(exact[0], 5), cell(exact[1], 2)]]
    for name in ("TF32", "bfloat16"):
        error, psnr = (a - b for a, b in zip(scores(name, *data), exact, strict=True))
        lines.append([f"{name}, less float32", cell(error, 5), cell(psnr, 2)])
    header = [f"MAE, {len(data[0])} digits at 100 pixels", f"PSNR, {len(data[1])} slices at 4x"]
    table = markdown(["Convolutions", *header], lines)
    write_markdown(arguments.out / "table.md", ["# Precision", table])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("precision", __doc__, "count")
    parser.add_argument("--slices", type=int, help="how many IXI slices")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
