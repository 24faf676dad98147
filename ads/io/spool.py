"""A result that grows a frame at a time, on the disk, so that a kill loses a second at most."""

import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ads.io.atomic import atomic
from ads.io.written import FRAMES, UNFINISHED

PIECES = f"{UNFINISHED}/{FRAMES}"
MOST_SECONDS, MOST_FRAMES = 1.0, 64


class Spool:
    """Each piece is a whole result.npz of the frames from the one in its name."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.count, self.written = folder, 0, time.monotonic()
        self.waiting: list[dict[str, np.ndarray]] = []

    def add(self, frame: dict[str, np.ndarray]) -> None:
        self.waiting.append(frame)
        if len(self.waiting) >= MOST_FRAMES or time.monotonic() - self.written > MOST_SECONDS:
            self.flush()

    def flush(self) -> int:
        """Returns how many frames are then on the disk."""
        waiting, self.waiting, self.written = self.waiting, [], time.monotonic()
        if not waiting:
            return self.count
        if not self.count:
            self.clear()
        stacked = {name: np.stack([frame[name] for frame in waiting]) for name in waiting[0]}
        with atomic(self.folder / PIECES.replace("*", f"{self.count:09}")) as partial:
            np.savez(partial, allow_pickle=False, **stacked)
        self.count += len(waiting)
        return self.count

    def pieces(self) -> list[Path]:
        return sorted(self.folder.glob(PIECES))

    def parts(self, name: str) -> Iterator[np.ndarray]:
        for file in self.pieces():
            with np.load(file) as piece:
                yield piece[name]

    def join(self, path: Path) -> None:
        """Write the pieces as one .npz file, without holding them."""
        # An interrupt can come between writing a piece and counting it.
        count = sum(map(len, self.parts("order")))
        with np.load(self.pieces()[0]) as piece, zipfile.ZipFile(path, "w") as joined:
            for name, first in piece.items():
                header = np.lib.format.header_data_from_array_1_0(first)
                header["shape"] = (count, *first.shape[1:])
                with joined.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header | {"fortran_order": False})
                    for part in self.parts(name):
                        member.write(part.tobytes())

    def clear(self) -> None:
        for file in self.pieces():
            file.unlink()
        with suppress(OSError):  # the folder goes only if it is there and empty
            (self.folder / PIECES).parent.rmdir()
