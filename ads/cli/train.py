"""Train a prior. A killed run resumes when the same command is given again."""

from argparse import ArgumentParser, Namespace
from itertools import islice
from typing import Any

import numpy as np

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_file(parser, "the .safetensors file to write")
    add = parser.add_argument
    add("--network", choices=("compact", "ddim", "filter", "mixture"), help="default: compact")
    add("--recipe", help="'paper' for the paper's settings, or a YAML file of settings")
    add("--from", dest="start", metavar="PRIOR", help="fine-tune this prior")
    add("--size", nargs="+", type=int, metavar="N", help="resize to N x N, or to H W")
    add("--rf", action="store_true", help="ultrasound RF frames: learn companded patches")
    options.add_training(parser)


def main(arguments: Namespace) -> None:
    from ads.catalogue import default_prior
    from ads.cli.files.inputs import read_pictures
    from ads.io.frames import ANY_GREY
    from ads.io.loading import load_prior
    from ads.io.stacks import stack_sources
    from ads.tasks.ultrasound.rf import training_patches
    from ads.training.data import working_size
    from ads.training.patches import as_patches
    from ads.training.train import OWN_NETWORK, train

    size = arguments.size and (arguments.size[0], arguments.size[-1])

    def arranged(images: Any) -> Any:
        return (
            training_patches(images, size, arguments.range)[..., None] if arguments.rf else images
        )

    def common_size(first: tuple[int, int]) -> tuple[int, int]:
        return size if size and first[0] > 1 and not arguments.rf else working_size(first)

    changes = options.recipe_changes(arguments, "network", "size")
    start = load_prior(arguments.start) if arguments.start else None
    plain = not (
        arguments.start or arguments.recipe or arguments.rf or changes.keys() & OWN_NETWORK
    )
    if plain and _few_pictures(arguments):
        start = load_prior(default_prior())
        print(f"These are few pictures, so they fine-tune {start.name}; --network trains afresh")
    if start and start.any_picture:
        stacks = read_pictures(
            start, options.sources(arguments), options.axes(arguments), arguments.report
        )
        signals = np.concatenate([as_patches(images.stack) for images in stacks])
    else:
        axes = options.axes(arguments, ANY_GREY.expected if arguments.rf else None)
        sources = options.sources(arguments)
        signals = stack_sources(sources, arranged, common_size, None, axes, arguments.report)[0]
    if arguments.rf:
        changes |= {"value_range": (-1, 1), "size": signals.shape[1:3], "calibrate": 0}
    prior = train(
        signals,
        arguments.out,
        arguments.recipe,
        start=start,
        channel_axis=-1,
        overwrite=True,
        verbose=True,
        **changes,
    )
    options.announce(prior, arguments)


def _few_pictures(arguments: Namespace) -> bool:
    from ads.training.patches import FEW, are_few_pictures

    shapes: list[tuple[int, ...]] = []
    for source in islice(options.sources(arguments), FEW + 1):
        if source.among_many and source.axes is None or source.data.dtype.kind == "c":
            return False
        images = options.axes(arguments).arranged(source).data
        shapes += [images.shape[1:3]] * min(len(images), FEW + 1)
    return bool(shapes) and are_few_pictures(shapes)
