"""Options that several commands take."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import require
from ads.io.axes import Axes
from ads.io.source import Source
from ads.ops.backend import BACKENDS

# Larger pictures are shrunk once, and not at every step that draws them.
MOST_LEARNED_PIXELS = 2**20


def add_backend(parser: ArgumentParser) -> None:
    parser.add_argument("--backend", choices=BACKENDS, help="default: the first one installed")


def add_output(parser: ArgumentParser) -> None:
    """What every command that infers takes. It then gets a `folder` to write to."""
    parser.set_defaults(writes_results=True)
    parser.add_argument("--out", metavar="DIR", help="default: a new folder under results/")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR")
    parser.add_argument("--seed", type=int, help="default: 0")
    parser.add_argument("--no-plots", action="store_true", help="write no picture or animation")
    add_backend(parser)


def add_input(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, file:key or a folder")
    add_reading(parser)


def add_arrays(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--variable", metavar="NAME", help="the array in a .npz, .mat or .h5 file")
    add("--slice-axis", type=int, metavar="N", help="an array's axis of frames, slices or signals")
    add("--channel-axis", type=int, metavar="N", help="an array's axis of channels")


def axes(arguments: Namespace, expected: tuple[int, ...] | None = None) -> Axes:
    return Axes(arguments.slice_axis, arguments.channel_axis, expected)


def sources(arguments: Namespace) -> Iterator[Source]:
    from ads.io.read import read_sources

    return read_sources(arguments.inputs, arguments.variable, arguments.report)


def images(arguments: Namespace, prior: Any, shape: Any = None) -> Any:
    from ads.cli.files.inputs import read_images

    return read_images(prior, sources(arguments), axes(arguments), arguments.report, shape)


def examples(arguments: Namespace, prior: Any) -> Any:
    """The stack to learn from, for a command whose only output is a file."""
    from ads.cli.files.inputs import counted, resizing
    from ads.io.stacks import resized

    require(not prior.any_picture, f"{prior.name} takes one pass, which cannot be made fewer")
    found = images(arguments, prior)
    if phrase := resizing(found.sizes, prior.shape[:2])[1]:
        print(f"Learning from {counted(len(found.names), 'input')}{phrase.rstrip(',')}")
    if prod(found.stack.shape[1:3]) <= MOST_LEARNED_PIXELS:
        return found.stack
    return np.concatenate([resized(image[None], prior.shape[:2]) for image in found.stack])


def add_reading(parser: ArgumentParser) -> None:
    add_arrays(parser)
    parser.add_argument(
        "--range", nargs=2, type=float, metavar=("LOW", "HIGH"), help="the data's value range"
    )


def add_resuming(parser: ArgumentParser) -> None:
    """For a command that keeps each finished batch."""
    parser.set_defaults(resumes=True)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="spread the batches over this Dask cluster"
    )


def add_file(parser: ArgumentParser, what: str) -> None:
    parser.set_defaults(writes_file=True)
    parser.add_argument("--out", required=True, metavar="FILE", help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def add_training(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--minutes", type=float, metavar="M", help="the time budget (default: 5)")
    add("--steps", type=int, metavar="N", help="a budget in steps")
    add_changes(parser)
    add("--seed", type=int)
    add("--no-plots", action="store_true", help="draw no samples or loss curve")
    add_backend(parser)


def recipe_changes(arguments: Namespace, *own: str) -> dict[str, Any]:
    return changes(arguments.set) | _given(arguments, "minutes", "steps", "seed", "range", *own)


def announce(prior: Any, arguments: Namespace) -> None:
    out = arguments.out
    print(f"Written to {out}")
    if not arguments.no_plots:
        from ads.io.plots import save_figure
        from ads.training.report import training_figure

        picture = Path(f"{out}.png")
        save_figure(training_figure(prior), picture)
        print(f"A picture of the training is in {picture}")


def add_measure(parser: ArgumentParser, default: str) -> None:
    kinds = "pixels, rows, columns, boxes:4, kspace-lines, kspace-rows, kspace-points"
    parser.add_argument("--measure", help=f"{kinds} (default: {default})")


def measure_for(prior: Any, given: str | None) -> str:
    return given or ("kspace-lines" if prior.is_complex else "pixels")


def add_sampler(parser: ArgumentParser, sized: bool = True) -> None:
    parser.add_argument("--preset", help="fast (default), paper, or a YAML file of settings")
    parser.add_argument("--steps", type=int, metavar="N")
    parser.add_argument("--particles", type=int, metavar="N")
    if sized:
        meaning = "work at this size, not the prior's"
        parser.add_argument("--size", nargs=2, type=int, metavar=("H", "W"), help=meaning)
    add_changes(parser)


def add_prior(parser: ArgumentParser, required: bool = True) -> None:
    default = "" if required else " (default: general, or for k-space brain-mri)"
    meaning = f"a name (see 'ads info'), file or folder{default}"
    parser.add_argument("--prior", required=required, help=meaning)


def add_changes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting"
    )


def sampler_options(arguments: Namespace, *own: str) -> dict[str, Any]:
    """The shared options and a command's `own`, as the library names them."""
    from ads.fields import converted
    from ads.sampling.settings import Settings

    given = _given(arguments, "preset", "steps", "particles", "seed", "range", *own)
    if getattr(arguments, "size", None):
        given["shape"] = arguments.size
    return converted(Settings, changes(arguments.set)) | given


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    values = {name: getattr(arguments, name, None) for name in names}
    values["value_range"] = values.pop("range")
    return {name: value for name, value in values.items() if value is not None}


def changes(pairs: list[str]) -> dict[str, Any]:
    """The values of --set."""
    require(all("=" in pair for pair in pairs), "write --set as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)
