"""Work in pieces, here or on a Dask cluster. Each is kept when done, so a killed run resumes."""

import hashlib
import json
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import InputError, reading, require
from ads.io.atomic import atomic

Arrays = dict[str, np.ndarray]
VERSION = 1
# Pieces handed to a cluster at once, for each thread that it has. The rest are not yet read.
QUEUED = 4


@dataclass(frozen=True)
class Piece:
    """`function(*arguments)` gives the arrays. `identity` holds all that they depend on."""

    name: str
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    identity: Any

    @cached_property
    def stamp(self) -> str:
        return f"{VERSION}-{digest(self.identity)}"

    def file(self, folder: Path) -> Path:
        return folder / f"{self.name}.npz"


def finished(
    pieces: Iterable[Piece], folder: Path, scheduler: str | None = None
) -> Generator[Arrays, None, None]:
    """Each piece's arrays, in order. One is written as soon as it is done, and never run again."""
    owed: deque[tuple[Path, str]] = deque()

    def waiting() -> Iterator[Piece]:
        for piece in pieces:
            owed.append((piece.file(folder), piece.stamp))
            if not piece.file(folder).exists():
                yield piece

    with closing(_on_cluster(waiting(), scheduler) if scheduler else _here(waiting())) as outcomes:
        for piece, arrays in outcomes:
            with atomic(piece.file(folder)) as partial:
                np.savez(partial, allow_pickle=False, stamp=piece.stamp, **arrays)
            while owed and owed[0][0].exists():
                yield read_piece(*owed.popleft())
    yield from (read_piece(*rest) for rest in owed)


def read_piece(file: Path, stamp: str) -> Arrays:
    with reading(file, "a finished piece", "delete it"), np.load(file) as stored:
        arrays = dict(stored)
        found = str(arrays.pop("stamp"))
    require(found == stamp, f"{file} is from other settings, data or weights; use a new --out")
    return arrays


def digest(identity: Any) -> str:
    """Of anything that JSON can hold, and of arrays and named functions within it."""
    text = json.dumps(identity, sort_keys=True, default=_array_digest)
    return hashlib.sha256(text.encode()).hexdigest()


def _array_digest(array: Any) -> str:
    if callable(array):
        return array.__qualname__
    array = np.ascontiguousarray(array)
    return hashlib.sha256(array.tobytes() + repr((array.shape, array.dtype)).encode()).hexdigest()


def _here(pieces: Iterator[Piece]) -> Generator[tuple[Piece, Arrays], None, None]:
    return ((piece, piece.function(*piece.arguments)) for piece in pieces)


def _on_cluster(
    pieces: Iterator[Piece], scheduler: str
) -> Generator[tuple[Piece, Arrays], None, None]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError("--scheduler needs Dask; install the package's dask extra") from error
    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}; check --scheduler") from error
    running: dict[Any, Piece] = {}
    done = as_completed(loop=client.loop)

    def hand_out() -> None:
        room = QUEUED * max(sum(client.nthreads().values()), 4) - len(running)
        for piece in islice(pieces, max(room, 0)):
            running[future := client.submit(piece.function, *piece.arguments, pure=False)] = piece
            done.add(future)

    with client:
        hand_out()
        for future in done:
            try:
                yield running.pop(future), future.result()
            except KilledWorker as error:
                raise InputError(
                    "workers keep dying on one piece; give them more memory"
                ) from error
            future.release()  # or losing its worker would make the scheduler compute it again
            hand_out()
