"""What the experiments share: their options, and scoring a method on a set of signals."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import ads
from ads.errors import InputError, require
from ads.io.pieces import Arrays, Piece
from ads.ops.backend import BACKENDS, cache_compilations, choose_backend
from experiments.sweep import sweep

PIECE_PIXELS = 2**15
# The last release that changed a method by more than chance. Pieces from before it are refused.
SAME_SINCE = "0.1.0"


@dataclass(frozen=True)
class Row:
    """One method at one budget, on the first `count` signals (or all).

    `score(row, signals, seeds)` returns arrays with a leading axis over the signals.
    """

    method: str
    measure: str
    budget: int
    prior: str
    score: Callable[["Row", np.ndarray, list[int]], Arrays]
    options: dict[str, Any] = field(default_factory=dict)
    count: int | None = None

    def run(self, signals: np.ndarray, seeds: list[int], **changes: Any) -> Any:
        options = self.options | changes
        return ads.run(
            loaded(self.prior), signals, self.measure, self.budget, seed=seeds, **options
        )


Scores = list[tuple[Row, Arrays]]


@cache
def loaded(prior: str) -> Any:
    return ads.load_prior(prior)


def score_images(row: Row, signals: np.ndarray, seeds: list[int]) -> Arrays:
    from ads.metrics import quality

    result = row.run(signals, seeds)
    scores = quality(result.target, result.image, result.span)
    return scores | costs(result) | {"mask": result.mask}


def costs(result: Any) -> Arrays:
    each = np.ones(len(result.mask))
    return {"calls": each * result.network_calls, "seconds": each * result.seconds / len(each)}


def evaluate(rows: Sequence[Row], signals: Any, arguments: Namespace, part: str = "") -> Scores:
    """Score the rows in resumable pieces. Signal i has seed `--seed` + i in every row."""
    rows = [row for row in rows if re.search(arguments.only, row.method)]
    require(rows, f"no method's name matches {arguments.only!r}")
    most, pieces, owners = (
        max(PIECE_PIXELS // int(np.prod(sorted(signals.shape[1:])[-2:])), 2),
        [],
        [],
    )
    for row in rows:
        count = min(row.count or len(signals), len(signals))
        size = 2 if row.options.get("preset") == "paper" else most  # its pieces are slow
        label = re.sub(r"\W+", "-", f"{part} {row.method} {row.measure} {row.budget}").strip("-")
        for first in range(0, count, size):
            chunk = np.array(signals[first : min(first + size, count)])
            seeds = [arguments.seed + first + i for i in range(len(chunk))]
            weights = loaded(row.prior).fingerprint, loaded(row.prior).calibration
            identity = [SAME_SINCE, row.options, weights, chunk, seeds]
            pieces.append(Piece(f"{label}-{first}", row.score, (row, chunk, seeds), identity))
            owners.append(row)
    finished = sweep(pieces, arguments.out, arguments.scheduler)
    scores = []
    for row in rows:
        own = [arrays for arrays, owner in zip(finished, owners, strict=True) if owner is row]
        scores.append((row, {name: np.concatenate([a[name] for a in own]) for name in own[0]}))
    return scores


FLAGS: dict[str, dict[str, Any]] = {
    "data": {"help": "the test signals: a folder, zip or array, or 'tfds'"},
    "count": {"type": int, "help": "how many test signals"},
    "only": {"default": "", "metavar": "PATTERN", "help": "run the methods whose names match"},
    "seed": {"type": int, "default": 0},
    "scheduler": {"metavar": "ADDRESS", "help": "a Dask scheduler; default: this process"},
    "paper-count": {"type": int, "help": "how many signals the slow `paper` preset gets"},
    "paper-steps": {"type": int, "help": "fewer steps for `paper`"},
    "paper-particles": {"type": int, "help": "fewer particles for `paper`"},
}
SWEPT = "data count only seed scheduler"


def parser_for(name: str, description: str | None, flags: str = " ".join(FLAGS)) -> ArgumentParser:
    """`flags` are the shared options that this experiment reads."""
    parser = ArgumentParser(f"python -m experiments.{name}", description=description)
    add = parser.add_argument
    add("--size", choices=("quick", "full"), default="quick", help="minutes, or the paper's size")
    add("--out", type=Path, help=f"default: results/{name}-SIZE")
    add("--backend", choices=BACKENDS)
    for flag in flags.split():
        add(f"--{flag}", **FLAGS[flag])
    parser.set_defaults(name=name)
    return parser


def launch(
    parser: ArgumentParser,
    experiment: Callable[[Namespace], None],
    sizes: dict[str, dict[str, Any]],
    argv: Sequence[str] | None = None,
) -> None:
    """Run `experiment`, with what the options leave open taken from `sizes[--size]`."""
    arguments = parser.parse_args(argv)
    defaults = sizes[arguments.size] | {
        "out": Path("results", f"{arguments.name}-{arguments.size}")
    }
    for name, value in defaults.items():
        if getattr(arguments, name, None) is None:
            setattr(arguments, name, value)
    try:
        choose_backend(arguments.backend)
        cache_compilations()
        experiment(arguments)
    except (InputError, OSError) as error:
        print(f"{arguments.name}: {error}", file=sys.stderr)
        raise SystemExit(2) from error


def paper_options(arguments: Namespace) -> dict[str, Any]:
    fewer = {"steps": arguments.paper_steps, "particles": arguments.paper_particles}
    return {"preset": "paper"} | {name: value for name, value in fewer.items() if value}


def paper_note(arguments: Namespace) -> str:
    changed = [f"{v} {name}" for name, v in paper_options(arguments).items() if name != "preset"]
    return f" The `paper` rows are cut to {' and '.join(changed)}." if changed else ""
