"""Train a prior. A killed run resumes when the same command is given again."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ads.cli import options
from ads.errors import require


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help="the .safetensors file to write")
    add("--overwrite", action="store_true", help="replace FILE if it exists")
    add("--network", choices=("compact", "ddim", "mixture"), help="default: compact")
    add("--recipe", help="'paper' for the paper's settings, or a YAML file of settings")
    add("--from", dest="start", metavar="PRIOR", help="fine-tune this prior")
    add("--minutes", type=float, metavar="M", help="the time budget (default: 5)")
    add("--steps", type=int, metavar="N", help="a budget in steps")
    add("--size", nargs="+", type=int, metavar="N", help="resize to N x N, or to H W")
    add("--channel-axis", type=int, metavar="N", help="the axis of an array that holds channels")
    options.add_changes(parser)
    add("--seed", type=int)
    add("--no-plots", action="store_true", help="draw no samples or loss curve")
    options.add_backend(parser)


def main(arguments: Namespace) -> None:
    out = Path(arguments.out).expanduser()
    require(not out.is_dir(), f"{out} is a folder; give --out a file, such as prior.safetensors")
    require(
        arguments.overwrite or not out.exists(), f"{out} exists; pass --overwrite to replace it"
    )

    from ads.io.read import read_sources
    from ads.io.stacks import stack_sources
    from ads.loading import load_prior
    from ads.training.data import as_signals, working_size
    from ads.training.train import train

    signals, _ = stack_sources(
        read_sources(arguments.inputs, arguments.variable),
        lambda data: as_signals(data, arguments.channel_axis),
        working_size,
    )
    changes = options.changes(arguments.set)
    given = {
        name: getattr(arguments, name) for name in ("network", "minutes", "steps", "size", "seed")
    }
    given["value_range"] = arguments.range
    changes |= {name: value for name, value in given.items() if value is not None}
    start = load_prior(arguments.start) if arguments.start else None
    prior = train(
        signals, out, arguments.recipe, start=start, overwrite=True, verbose=True, **changes
    )
    print(f"Written to {out}")
    if not arguments.no_plots:
        from ads.plots import save_figure
        from ads.training.report import training_figure

        picture = out.with_name(f"{out.name}.png")
        save_figure(training_figure(prior), picture)
        print(f"Samples and the loss curve are in {picture}")
