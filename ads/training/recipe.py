"""How a prior is trained."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ads.errors import lookup, require
from ads.fields import converted
from ads.io.settings import read_yaml

ALL_HINTS = ("none", "pixels", "pixels", "pixels", "columns", "rows", "boxes:4")


@dataclass(frozen=True)
class Recipe:
    """Every setting of a training run. docs/training.md explains each."""

    network: str = "compact"
    widths: tuple[int, ...] = (32, 64, 128)
    depth: int = 1
    hints: tuple[str, ...] = ALL_HINTS
    clusters: int = 128
    rank: int = 64

    size: tuple[int, ...] | None = None
    value_range: tuple[float, ...] | None = None
    augment: tuple[str, ...] = ()
    crop: int | None = None
    validation: int | None = None
    calibrate: int | None = None
    fast_steps: int | None = None
    fast_particles: int | None = None

    loss: str = "edm"
    median_level: float | None = None
    optimizer: str = "muon"
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    anneal: bool = True
    ema: float = 0.995
    bfloat16: bool = True
    batch: int = 32
    minutes: float | None = None
    steps: int | None = None
    epochs: float | None = None
    seed: int = 0
    credit: str = ""

    def __post_init__(self) -> None:
        lookup(dict.fromkeys(NETWORK_RECIPES), self.network, "network")
        lookup(dict.fromkeys(("edm", "mae")), self.loss, "loss")
        lookup(dict.fromkeys(("muon", "adamw")), self.optimizer, "optimizer")
        sizes = ("clusters", "rank", "crop", "validation", "batch", "minutes", "steps", "epochs")
        for name in (*sizes, "learning_rate", "median_level", "fast_steps", "fast_particles"):
            value = getattr(self, name)
            require(value is None or 0 < value < float("inf"), f"{name} must be above 0")
        require(self.size is None or len(self.size) in (1, 2), "size must be N, or H and W")
        require(0 <= self.ema < 1, "ema must be at least 0 and below 1")
        require((self.calibrate or 0) >= 0, "calibrate is a number of signals, 0 or more")
        require(self.seed >= 0, "the seed must not be negative")


NETWORK_RECIPES: dict[str, dict[str, object]] = {
    "compact": {},
    "ddim": {"network": "ddim", "depth": 2, "hints": (), "loss": "mae"},
    "filter": {"network": "filter", "widths": (64, 80, 96), "hints": (), "calibrate": 0},
    "mixture": {"network": "mixture"},
    "picture": {"network": "picture", "widths": (48, 64, 96), "hints": (), "crop": 64},
}

# Appendix A.2.1 of the paper.
PAPER = {
    **NETWORK_RECIPES["ddim"],
    "optimizer": "adamw",
    "learning_rate": 1e-4,
    "weight_decay": 1e-4,
    "anneal": False,
    "ema": 0.999,
    "bfloat16": False,
    "epochs": 500,
}


def make_recipe(base: str | Path | None, changes: Mapping[str, Any]) -> Recipe:
    """The network's defaults, then "paper" or a YAML file, then `changes`."""
    given = dict(PAPER) if base == "paper" else read_yaml(base) if base else {}
    if changes.keys() & {"minutes", "steps", "epochs"}:
        given |= {"minutes": None, "steps": None, "epochs": None}
    given = converted(Recipe, given | dict(changes))
    defaults: dict[str, Any] = lookup(NETWORK_RECIPES, given.get("network", "compact"), "network")
    return Recipe(**(defaults | given))
