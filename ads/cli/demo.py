"""Run a bundled prior on a bundled sample, and leave a picture and an animation."""

from argparse import ArgumentParser, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "which",
        nargs="?",
        default="digit",
        choices=("digit", "picture", "mri", "discover", "radar"),
    )
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.cli.files.demos import DEMOS

    print(DEMOS[arguments.which](arguments.folder, arguments.seed or 0, not arguments.no_plots))
