"""Denoising networks, in Keras."""

from typing import Any

import numpy as np

from ads import limits
from ads.errors import lookup, require
from ads.networks.compact import CompactUNet
from ads.networks.ddim import DDIMUNet
from ads.networks.filtering import FilterUNet
from ads.networks.layers import Network
from ads.networks.picture import PictureUNet

NETWORKS: dict[str, type[Network]] = {
    "compact": CompactUNet,
    "ddim": DDIMUNet,
    "filter": FilterUNet,
    "picture": PictureUNet,
}


def build_network(kind: str, **settings: Any) -> Network:
    """A network from its settings, which may come from a file and so are checked first."""
    widths, depth = settings["widths"], settings["depth"]
    sizes = [*widths, depth, settings["channels"], settings.get("embedding", 1)]
    require(
        1 <= len(widths) <= 8 and all(type(n) is int and 1 <= n <= 2048 for n in sizes),
        "a network needs 1 to 8 widths, and whole sizes from 1 to 2048",
    )
    require(
        depth <= 16 and 45 * depth * sum(width**2 for width in widths) <= limits.PARAMETERS,
        f"the network would pass the limit of {limits.PARAMETERS:,} parameters; narrow it",
    )
    scales = np.hstack([1, settings.get("spread", 1), settings.get("max_frequency", 1)])
    centre = np.asarray(settings.get("centre", 0), float)
    flags = [settings.get(name, False) for name in ("conditional", "line", "checkerboard")]
    shapes = {centre.shape, np.shape(settings.get("spread", 1))}
    require(
        ((scales > 1e-12) & (scales < 1e6)).all()
        and (np.abs(centre) < 1e6).all()
        and all(type(flag) is bool for flag in flags)
        and shapes <= ({(), (1,), (settings["channels"],)} if kind == "ddim" else {()}),
        "the network's settings are damaged, or its data is constant",
    )
    return lookup(NETWORKS, kind, "network")(**settings)
