"""Simulate a search of each input for the targets in its mask."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    add = parser.add_argument
    add("--targets", required=True, nargs="+", metavar="MASKS", help="a mask for each input")
    add("--class", "--target-class", dest="target_class", help="the target's label, or #rrggbb")
    options.add_prior(parser)
    add("--cell", type=int, metavar="N", help="a cell's side in pixels (default: 4)")
    add("--budget", required=True, help="how many cells to measure: 32, or 10%%")
    add(
        "--policy",
        help="joint (default), diffatd, max-ent, greedy, ucb, epsilon-greedy, neighbour, random, "
        "oracle",
    )
    add("--alpha", type=float, help="higher explores for longer (default: 1)")
    add(
        "--carry",
        action="store_true",
        default=None,
        help="carry the reward model from scene to scene",
    )
    add("--off-limits", metavar="MASK", help="never measure a cell that this mask touches")
    options.add_sampler(parser)
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.io.masks import read_mask, read_masks

    sources, report = list(options.sources(arguments)), arguments.report
    targets = read_masks(arguments.targets, arguments.target_class, sources, arguments.slice_axis)

    from ads.cli.files.discover import discover_files
    from ads.cli.files.inputs import read_images
    from ads.io.loading import load_prior

    chosen = options.sampler_options(arguments, "cell", "budget", "policy", "alpha", "carry")
    chosen["record"] = not arguments.no_plots
    if arguments.off_limits:
        chosen["off_limits"] = read_mask(arguments.off_limits)
    prior = load_prior(arguments.prior)
    # Each scene has its mask by now, so none can be left out.
    strict = replace(report, tolerant=False)
    images = read_images(prior, sources, options.axes(arguments), strict, arguments.size)
    print(discover_files(prior, images, targets, arguments.folder, report, **chosen))
