"""`ads.run` on a stack in pieces, so that a killed command resumes and a cluster can share it."""

import json
import warnings
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import ads
from ads.acquire.echoes import run_centred
from ads.acquire.inputs import InputRange
from ads.acquire.result import Result
from ads.acquire.simulation import run
from ads.animation import as_gif, rounds
from ads.catalogue import installed_priors, is_hub_name
from ads.errors import InputError, InputWarning, require
from ads.io.folder import Folder
from ads.io.loading import load_prior
from ads.io.pieces import Arrays, Piece, digest, finished
from ads.io.settings_file import with_file
from ads.ops.backend import cache_compilations, devices
from ads.priors.base import Prior

# A piece is a few seconds' work: so many pixels at the working size, from so many values at most.
PIECE_PIXELS = {"cpu": 2**15, "accelerator": 2**20}
PIECE_VALUES = 2**26
FEWEST = 2
DETAILS = ("settings", "value_range", "network_calls", "seconds", "compile_seconds")


@dataclass(frozen=True)
class Outcome:
    """A stack's result without its samples, and its first input's animation if it was recorded."""

    result: Result
    animation: bytes | None


@dataclass(frozen=True)
class Runner:
    """`source` is the prior's name or path, by which a cluster's workers load it."""

    prior: Prior
    source: str
    folder: Folder
    scheduler: str | None = None

    def images(self, stack: np.ndarray, progress: bool = True, **options: Any) -> Outcome:
        """Of (N, H, W, C) signals. All pieces take the range of the whole."""
        shape = (
            options.get("shape") or (stack[0] if self.prior.any_picture else self.prior).shape[:2]
        )
        parts, given = self.parts(stack, shape, options), options.get("value_range")
        units = InputRange(stack, self.prior, given)
        guessed = units.span != units.ranges[0]
        ranged = options if self.prior.is_complex else options | {"value_range": units.span}
        # One piece goes first and is told no range, so that its measurements must bear it out.
        first = self._showing(stack, parts, units.span) if guessed else 0
        order = [first, *range(first), *range(first + 1, len(parts))]
        pieces = (
            self.piece(stack, parts[i], options if guessed and i == first else ranged)
            for i in order
        )
        with closing(self.finished(pieces, len(parts), progress)) as outcomes:
            done = dict(zip(order, outcomes, strict=True))
        return joined([done[i] for i in range(len(parts))])

    def parts(
        self, stack: np.ndarray, shape: Sequence[int], options: dict[str, Any]
    ) -> list[slice]:
        room = PIECE_PIXELS["cpu" if devices()[0].startswith("cpu") else "accelerator"]
        fitting = min(room // prod(shape), PIECE_VALUES // stack[0].size)
        slow = options.get("preset") == "paper" and room == PIECE_PIXELS["cpu"]
        size = options.get("batch_size", FEWEST if slow else max(fitting, FEWEST))
        require(size >= 1, "batch_size must be 1 or more")
        return [slice(start, start + size) for start in range(0, len(stack), size)]

    def piece(
        self,
        stack: np.ndarray,
        part: slice,
        options: dict[str, Any],
        offset: Sequence[int] = (0, 0),
        tolerant: bool = False,
    ) -> Piece:
        """`offset` is that of the slices' echo. If `tolerant`, an error is the piece's outcome."""
        if "preset" in options:  # a worker may not see a file of settings, and it may be edited
            preset, options = with_file(options["preset"], options)
            options = options | {"preset": preset}
        options = options | {"record": False} if part.start and "record" in options else options
        work = np.asarray(stack[part]), tuple(map(int, offset)), options, tolerant
        identity = digest([ads.__version__, self._weights, work])
        prior = (self._address, self._weights) if self.scheduler else self.prior
        return Piece(f"piece-{identity[:32]}", _acquired, (prior, *work), identity)

    def finished(
        self, pieces: Iterable[Piece], count: int, progress: bool = True
    ) -> Generator[Arrays, None, None]:
        """Each piece's arrays, in order."""
        with closing(finished(pieces, self.folder.unfinished(), self.scheduler)) as outcomes:
            hidden = None if progress and count > 1 else True
            yield from tqdm(outcomes, total=count, unit="batch", disable=hidden)

    def _showing(self, stack: np.ndarray, parts: list[slice], span: Any) -> int:
        for number, part in enumerate(parts):
            with suppress(InputError):
                if InputRange(stack[part], self.prior, None).span == span:
                    return number
        raise InputError("the inputs differ in their ranges; run them apart, or give --range")

    @cached_property
    def _weights(self) -> str:
        return _weights(self.prior)

    @cached_property
    def _address(self) -> str:
        named = self.source in installed_priors() or is_hub_name(self.source)
        return self.source if named else str(Path(self.source).expanduser().resolve())


def joined(pieces: Sequence[Arrays]) -> Outcome:
    for piece in pieces:
        require("error" not in piece, str(piece.get("error")))
    details = [json.loads(str(piece["details"])) for piece in pieces]
    names = [name for name in pieces[0] if name not in ("details", "animation")]
    arrays: dict[str, Any] = {name: np.concatenate([p[name] for p in pieces]) for name in names}
    calls = np.average(
        [d["network_calls"] for d in details], weights=[len(p["mask"]) for p in pieces]
    )
    result = Result(
        **arrays,
        samples=arrays["mean"][:, None][:, :0],
        value_range=details[0]["value_range"] and tuple(details[0]["value_range"]),
        settings=details[0]["settings"],
        network_calls=round(calls),
        seconds=sum(d["seconds"] for d in details),
        compile_seconds=sum(d["compile_seconds"] for d in details),
    )
    return Outcome(result, pieces[0]["animation"].tobytes() if "animation" in pieces[0] else None)


def _acquired(
    prior: Prior | tuple[str, str],
    signals: np.ndarray,
    offset: tuple[int, int],
    options: dict[str, Any],
    tolerant: bool,
) -> Arrays:
    prior = _on_worker(*prior) if isinstance(prior, tuple) else prior
    # The joined result says this once, for all the pieces.
    warnings.filterwarnings("ignore", "the measurements.* contradict", InputWarning)
    try:
        if any(offset):
            result = run_centred(partial(run, prior), signals, offset, **options)
        else:
            result = run(prior, signals, **options)
    except InputError as error:
        if not tolerant:
            raise
        return {"error": np.array(str(error))}
    details = {"details": np.array(json.dumps({name: getattr(result, name) for name in DETAILS}))}
    if result.history:
        details["animation"] = np.frombuffer(as_gif(rounds(result)), np.uint8)
    return result.arrays(samples=False) | details


def _weights(prior: Prior) -> str:
    return digest([prior.name, prior.fingerprint, prior.calibration, prior.value_range])


@cache
def _on_worker(source: str, weights: str) -> Prior:
    cache_compilations()
    prior = load_prior(source)
    require(_weights(prior) == weights, f"a worker's {source} differs from this one; copy it there")
    return prior
