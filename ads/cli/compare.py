"""Report whether active sampling beats the best fixed mask on your data."""

from argparse import ArgumentParser, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_prior(parser)
    options.add_measure(parser, "pixels, or kspace-lines")
    add = parser.add_argument
    add("--budgets", nargs="+", metavar="N", help="such as 50 100 25%% (default: four shares)")
    add("--policy", help="the adaptive policy (default: entropy)")
    add("--count", type=int, metavar="N", help="signals to judge on (default: 4 to 32, by size)")
    add("--noise", type=float, help="add noise of this deviation, in the input's units")
    options.add_sampler(parser)
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.cli.files.compare import save_comparison
    from ads.cli.files.run import read_images
    from ads.io.loading import load_prior
    from ads.io.read import read_sources
    from ads.tasks.comparison.curves import compare

    prior = load_prior(arguments.prior)
    signals, names = read_images(
        prior, read_sources(arguments.inputs, arguments.variable), arguments.size
    )
    chosen = options.sampler_options(arguments, "budgets", "policy", "count", "noise")
    measure = options.measure_for(prior, arguments.measure)
    comparison = compare(prior, signals, measure, progress=True, **chosen)
    print(save_comparison(comparison, arguments.folder, names, not arguments.no_plots))
