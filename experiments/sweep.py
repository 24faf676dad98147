"""A sweep: named pieces of work, kept under `pieces/` so that a killed one resumes."""

from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from ads.errors import require
from ads.io.atomic import locked
from ads.io.pieces import Arrays, Piece, finished, read_piece


def sweep(pieces: Sequence[Piece], folder: Path, scheduler: str | None = None) -> list[Arrays]:
    """Each piece's arrays. Pieces kept from other settings are refused before any is run."""
    require(len({p.name for p in pieces}) == len(pieces), "two pieces of the sweep have one name")
    kept = folder / "pieces"
    with locked(kept, folder):
        for piece in pieces:
            if piece.file(kept).exists():
                read_piece(piece.file(kept), piece.stamp)
        return list(tqdm(finished(pieces, kept, scheduler), total=len(pieces), disable=None))
