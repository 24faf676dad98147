"""Simulate a search of each input for the targets in its mask."""

from argparse import ArgumentParser, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    add = parser.add_argument
    add("--targets", required=True, nargs="+", metavar="MASKS", help="a mask for each input")
    add("--class", "--target-class", dest="target_class", help="the target's label, or #rrggbb")
    options.add_prior(parser)
    add("--cell", type=int, default=4, metavar="N", help="a cell's side in pixels (default: 4)")
    add("--budget", required=True, help="how many cells to measure: 32, or 10%%")
    add(
        "--policy",
        default="joint",
        help="joint (default), diffatd, max-ent, greedy, ucb, epsilon-greedy, neighbour, random, "
        "oracle",
    )
    add("--alpha", type=float, default=1.0, help="higher explores for longer (default: 1)")
    add("--carry", action="store_true", help="carry the reward model from scene to scene")
    add("--off-limits", metavar="MASK", help="never measure a cell that this mask touches")
    options.add_sampler(parser)
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.io.masks import read_mask, read_masks
    from ads.io.read import read_sources

    sources = list(read_sources(arguments.inputs, arguments.variable))
    targets = read_masks(arguments.targets, arguments.target_class, sources)

    from ads.cli.files.discover import discover_files
    from ads.io.loading import load_prior

    chosen = options.sampler_options(arguments, "cell", "budget", "policy", "alpha", "carry")
    chosen["record"] = not arguments.no_plots
    if arguments.off_limits:
        chosen["off_limits"] = read_mask(arguments.off_limits)
    print(discover_files(load_prior(arguments.prior), sources, targets, arguments.folder, **chosen))
