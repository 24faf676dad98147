"""Describe a prior, or list the installed priors and backends."""

import json
from argparse import ArgumentParser, Namespace
from math import prod

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("prior", nargs="?", metavar="PRIOR")
    options.add_backend(parser)


def main(arguments: Namespace) -> None:
    print("\n".join(_prior(arguments.prior) if arguments.prior else _installation()))


def _installation() -> list[str]:
    from ads.catalogue import installed_priors
    from ads.io.archive import read_archive
    from ads.io.results import versions

    lines = [f"{name}: {value}" for name, value in versions().items()] + ["priors:"]
    for name, path in installed_priors().items():
        header = read_archive(path, "prior")[1]
        shape = "x".join(map(str, header["shape"]))
        lines.append(f"  {name:14}{shape:12}{header['network']['kind']}")
    return lines


def _prior(source: str) -> list[str]:
    from ads.io.loading import load_prior
    from ads.priors.network import NetworkPrior

    prior = load_prior(source)
    settings = prior.contents()[0] if isinstance(prior, NetworkPrior) else type(prior).__name__
    facts = {
        "name": prior.name,
        "shape": prior.shape,
        "values": "complex" if prior.is_complex else f"{prior.data_type} in {prior.value_range}",
        "noise levels": f"{prior.levels[0]:.3g} to {prior.levels[1]:.3g}",
        "network": json.dumps(settings),
        "parameters": f"{sum(prod(variable.shape) for variable in prior.variables):,}",
        "calibration": json.dumps(prior.calibration),
    }
    told = {name: json.dumps(v) for name, v in prior.provenance.items() if name != "losses"}
    return [f"{name}: {value}" for name, value in (facts | told).items()]
