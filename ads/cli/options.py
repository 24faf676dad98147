"""Options that several commands take."""

from argparse import ArgumentParser, Namespace
from typing import Any

from ads.errors import require
from ads.ops.backend import BACKENDS


def add_backend(parser: ArgumentParser) -> None:
    parser.add_argument("--backend", choices=BACKENDS, help="default: the first one installed")


def add_output(parser: ArgumentParser) -> None:
    """What every command that infers takes. It then gets a `folder` to write to."""
    parser.set_defaults(writes_results=True)
    parser.add_argument("--out", metavar="DIR", help="default: a new folder under results/")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-plots", action="store_true", help="write no picture or animation")
    add_backend(parser)


def add_input(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, file:key or a folder")
    parser.add_argument("--variable", metavar="NAME", help="the array in a .npz, .mat or .h5 file")
    parser.add_argument(
        "--range", nargs=2, type=float, metavar=("LOW", "HIGH"), help="the data's value range"
    )


def add_sampler(parser: ArgumentParser) -> None:
    parser.add_argument("--preset", default="fast", help="fast (default) or paper")
    parser.add_argument("--steps", type=int, metavar="N")
    parser.add_argument("--particles", type=int, metavar="N")
    parser.add_argument(
        "--size", nargs=2, type=int, metavar=("H", "W"), help="work at this size, not the prior's"
    )
    add_changes(parser)


def add_prior(parser: ArgumentParser) -> None:
    parser.add_argument("--prior", required=True, help="a name (see 'ads info'), file or folder")


def add_changes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting"
    )


def sampler_options(arguments: Namespace, *own: str) -> dict[str, Any]:
    """The shared options and a command's `own`, as the library names them."""
    from ads.fields import converted
    from ads.sampling.settings import Settings

    given = {
        name: getattr(arguments, name) for name in ("preset", "steps", "particles", "seed", *own)
    }
    given |= {
        "value_range": arguments.range,
        "shape": arguments.size,
        "record": not arguments.no_plots,
    }
    settings = converted(Settings, changes(arguments.set))
    return settings | {name: value for name, value in given.items() if value is not None}


def changes(pairs: list[str]) -> dict[str, Any]:
    """The values of --set."""
    require(all("=" in pair for pair in pairs), "write --set as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)
