"""Report whether active sampling beats the best fixed mask on your data."""

from argparse import ArgumentParser, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_prior(parser, required=False)
    options.add_measure(parser, "pixels, or kspace-lines")
    add = parser.add_argument
    add("--budgets", nargs="+", metavar="N", help="such as 50 100 25%% (default: four shares)")
    add("--policy", help="the adaptive policy (default: entropy)")
    add("--count", type=int, metavar="N", help="signals to judge on (default: 4 to 32, by size)")
    add("--noise", type=float, help="add noise of this deviation, in the input's units")
    options.add_sampler(parser)
    options.add_resuming(parser)
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.catalogue import default_prior
    from ads.cli.files.compare import compare_images
    from ads.cli.files.resuming import Runner
    from ads.io.loading import load_prior

    source = arguments.prior or default_prior((arguments.measure or "").startswith("kspace"))
    prior = load_prior(source)
    images = options.images(arguments, prior, arguments.size)
    chosen = options.sampler_options(arguments, "budgets", "policy", "count", "noise")
    chosen["measure"] = options.measure_for(prior, arguments.measure)
    runner = Runner(prior, source, arguments.folder, arguments.scheduler)
    print(compare_images(runner, images, arguments.report, not arguments.no_plots, **chosen))
