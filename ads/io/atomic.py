"""Writing files so that they are whole or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ads.errors import require


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden path with the same ending; move it to `path` once it is on the disk."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        with open(partial, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def check_new(out: str | Path | None, overwrite: bool) -> None:
    """Called before long work, so that none of it is done in vain."""
    fresh = not out or overwrite or not Path(out).exists()
    require(fresh, f"{out} exists; pass --overwrite (overwrite=True) to replace it")


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")
