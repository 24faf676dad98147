"""Writing files so that they are whole or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ads.errors import InputError, require

# Room for a prefix, however long a name is: most systems allow 255 bytes, and a letter takes 4.
KEPT_LETTERS = 56


class InUse(InputError):
    """Another command is writing there."""


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden path with the same ending; move it to `path` once it is on the disk."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name[-KEPT_LETTERS:]}")
    try:
        yield partial
        with open(partial, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, shown: Path) -> Iterator[None]:
    """Keep other commands from `path`, and find out now whether it can be written.

    The system drops the lock of a killed command. Folders made for nothing are removed again.
    """
    from filelock import FileLock, Timeout

    file = path.with_name(f".{path.name[-KEPT_LETTERS:]}.lock")
    lock, made = FileLock(file, timeout=0), [place for place in file.parents if not place.exists()]
    nearest = file.parents[len(made)]
    require(nearest.is_dir(), f"{nearest} is a file; give --out a folder")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InUse(
            f"another command is writing to {shown}; wait, or give another --out"
        ) from error
    except OSError as error:
        raise InputError(
            f"cannot write to {shown} ({error.strerror}); give another --out"
        ) from error
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        lock.release()
        with suppress(OSError):
            for place in made:
                place.rmdir()


def check_new(out: str | Path | None, overwrite: bool) -> None:
    """Called before long work, so that none of it is done in vain."""
    fresh = not out or overwrite or not Path(out).exists()
    require(fresh, f"{out} exists; pass --overwrite (overwrite=True) to replace it")


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")
