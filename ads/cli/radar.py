"""Remove other radars' interference from FMCW chirps or cubes."""

from argparse import ArgumentParser, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="complex, real or I/Q samples, with fast time last")
    options.add_arrays(parser)
    add("--prior", help="the interference's prior (default: radar)")
    options.add_sampler(parser, sized=False)
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.io.read import read_source

    source = read_source(arguments.input, arguments.variable, arguments.report)

    from ads.cli.files.radar import mitigate_file
    from ads.io.loading import load_prior

    prior = load_prior(arguments.prior) if arguments.prior else None
    chosen = options.sampler_options(arguments)
    axes, plots = options.axes(arguments), not arguments.no_plots
    print(mitigate_file(source, axes, prior, arguments.folder, arguments.report, plots, **chosen))
