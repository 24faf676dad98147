"""Learn the levels and weights of a few sampler steps, and write them as settings."""

import shlex
from argparse import ArgumentParser, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_prior(parser)
    options.add_measure(parser, "pixels")
    options.add_file(parser, "the .yaml file to write")
    add = parser.add_argument
    add("--budget", required=True, help="how many candidates to measure: 100, or 25%%")
    add("--steps", type=int, metavar="N", help="steps to unroll (default: 8)")
    add("--particles", type=int, metavar="N")
    add("--updates", type=int, metavar="N", help="gradient updates (default: 60)")
    add("--noise", type=float, help="the measurements' deviation, in the input's units")
    add("--seed", type=int, help="default: 0")
    options.add_changes(parser)
    options.add_backend(parser)


def main(arguments: Namespace) -> None:
    from ads.io.loading import load_prior
    from ads.training.unfolding import tune

    prior, out = load_prior(arguments.prior), arguments.out
    signals = options.examples(arguments, prior)
    chosen = options.sampler_options(arguments, "budget", "updates", "noise")
    measure = options.measure_for(prior, arguments.measure)
    tune(prior, signals, measure, out=out, overwrite=True, verbose=True, **chosen)
    print(f"Written to {out}; use it with ads run --preset {shlex.quote(str(out))}")
