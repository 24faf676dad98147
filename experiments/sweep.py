"""Running many pieces of work, here or on a Dask cluster, so that a killed sweep resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ads.errors import reading, require
from ads.io.atomic import atomic

Arrays = dict[str, np.ndarray]
VERSION = 1


@dataclass(frozen=True)
class Piece:
    """`function(*arguments)` gives the arrays. `identity` holds all that they depend on."""

    name: str
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    identity: Any

    @property
    def stamp(self) -> str:
        text = json.dumps(self.identity, sort_keys=True, default=_digest)
        return f"{VERSION}-{hashlib.sha256(text.encode()).hexdigest()}"


def sweep(pieces: Sequence[Piece], folder: Path, scheduler: str | None = None) -> list[Arrays]:
    """Each piece's arrays. A piece is written as soon as it is done, and is never run again."""
    files = {piece.name: folder / "pieces" / f"{piece.name}.npz" for piece in pieces}
    require(len(files) == len(pieces), "two pieces of the sweep have the same name")
    done = {p.name: _read(files[p.name], p) for p in pieces if files[p.name].exists()}
    waiting = [piece for piece in pieces if piece.name not in done]
    finishing = _on_cluster(waiting, scheduler) if scheduler else _here(waiting)
    for piece, arrays in tqdm(finishing, initial=len(done), total=len(pieces), disable=None):
        with atomic(files[piece.name]) as partial:
            np.savez_compressed(partial, allow_pickle=False, stamp=piece.stamp, **arrays)
        done[piece.name] = arrays
    return [done[piece.name] for piece in pieces]


def _here(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, Arrays]]:
    return ((piece, piece.function(*piece.arguments)) for piece in pieces)


def _on_cluster(pieces: Sequence[Piece], scheduler: str) -> Iterator[tuple[Piece, Arrays]]:
    from distributed import Client, as_completed

    with Client(scheduler) as client:
        futures = {client.submit(p.function, *p.arguments, pure=False): p for p in pieces}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
            future.release()  # or losing its worker would make the scheduler compute it again


def _read(file: Path, piece: Piece) -> Arrays:
    with reading(file, "a finished piece"), np.load(file) as stored:
        arrays = dict(stored)
        stamp = str(arrays.pop("stamp"))
    require(
        stamp == piece.stamp, f"{file} is from other settings, data or weights; use a new --out"
    )
    return arrays


def _digest(array: Any) -> str:
    array = np.ascontiguousarray(array)
    return hashlib.sha256(array.tobytes() + repr((array.shape, array.dtype)).encode()).hexdigest()
