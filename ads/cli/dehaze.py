"""Remove haze from ultrasound frames, clips or RF arrays."""

from argparse import ArgumentParser, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_prior(parser)
    add = parser.add_argument
    add("--haze-prior", required=True, metavar="PRIOR", help="the prior of the haze alone")
    add("--strength", type=float, help="the haze beside that of its prior (default: 1)")
    add("--rf", action="store_true", default=None, help="the input is RF, depth first")
    add(
        "--native",
        action="store_true",
        default=None,
        help="work at the frame's own scale, in patches",
    )
    add("--regions", metavar="MASK", help="labels of two regions, to report their gCNR")
    add("--labels", nargs=2, default=("1", "2"), metavar="LABEL", help="theirs (default: 1 2)")
    options.add_sampler(parser, sized=False)
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.io.masks import read_masks

    sources, regions = list(options.sources(arguments)), None
    if arguments.regions:
        first, second = (
            read_masks([arguments.regions], k, sources, arguments.slice_axis)
            for k in arguments.labels
        )
        regions = first, second

    from ads.cli.files.dehaze import dehaze_files
    from ads.io.loading import load_prior

    priors = load_prior(arguments.prior), load_prior(arguments.haze_prior)
    chosen = options.sampler_options(arguments, "strength", "rf", "native")
    # A last axis of two is I and Q.
    axes, plots = options.axes(arguments, (*priors[0].shape[:2], 2)), not arguments.no_plots
    print(
        dehaze_files(
            *priors, sources, axes, arguments.folder, arguments.report, regions, plots, **chosen
        )
    )
