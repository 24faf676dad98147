"""Train a prior. A killed run resumes when the same command is given again."""

from argparse import ArgumentParser, Namespace
from typing import Any

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_file(parser, "the .safetensors file to write")
    add = parser.add_argument
    add("--network", choices=("compact", "ddim", "filter", "mixture"), help="default: compact")
    add("--recipe", help="'paper' for the paper's settings, or a YAML file of settings")
    add("--from", dest="start", metavar="PRIOR", help="fine-tune this prior")
    add("--size", nargs="+", type=int, metavar="N", help="resize to N x N, or to H W")
    add("--channel-axis", type=int, metavar="N", help="the axis of an array that holds channels")
    add("--rf", action="store_true", help="ultrasound RF frames: learn companded patches")
    options.add_training(parser)


def main(arguments: Namespace) -> None:
    out = options.new_file(arguments)

    from ads.io.loading import load_prior
    from ads.io.read import read_sources
    from ads.io.stacks import stack_sources
    from ads.tasks.ultrasound.rf import training_patches
    from ads.training.data import as_signals, working_size
    from ads.training.train import train

    size = arguments.size and (arguments.size[0], arguments.size[-1])

    def arranged(data: Any) -> Any:
        if not arguments.rf:
            return as_signals(data, arguments.channel_axis)
        frames = data[None] if data.ndim == 2 else data
        return training_patches(frames, size, arguments.range)[..., None]

    def common_size(first: tuple[int, int]) -> tuple[int, int]:
        return size if size and first[0] > 1 and not arguments.rf else working_size(first)

    sources = read_sources(arguments.inputs, arguments.variable)
    signals = stack_sources(sources, arranged, common_size)[0]
    changes = options.recipe_changes(arguments, "network", "size")
    if arguments.rf:
        changes |= {"value_range": (-1, 1), "size": signals.shape[1:3], "calibrate": 0}
    start = load_prior(arguments.start) if arguments.start else None
    prior = train(
        signals, out, arguments.recipe, start=start, overwrite=True, verbose=True, **changes
    )
    options.announce(prior, out, arguments)
