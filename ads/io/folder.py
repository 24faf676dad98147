"""A command's folder of results: held by one command at a time, and never losing another's file."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from ads.errors import InputError, require
from ads.io.atomic import InUse, atomic, locked, write_text
from ads.io.written import (
    ARRAYS,
    JOURNAL,
    SUMMARY,
    UNFINISHED,
    finished_files,
    stored,
    unfinished_files,
    written_files,
)

JOURNAL_VERSION = 1


class Folder:
    """An earlier run's files go only when the first new one is whole.

    `identity` is what a command must share with this one to resume it, if it can be resumed.
    """

    def __init__(self, path: Path, identity: str | None, inputs: Sequence[Path] = ()) -> None:
        self.path, self.identity, self.earlier = path, identity, finished_files(path)
        self.names: list[str] = []
        read = {given.resolve() for given in inputs}
        # A folder of inputs that holds this one is read without it. One inside it is not.
        inside = [given for given in read if path.resolve() in given.parents]
        for file in written_files(path):
            require(
                file.resolve() not in read and set(inside).isdisjoint(file.resolve().parents),
                f"{file} is an input, and would be replaced; give another --out",
            )
        self.reserve([ARRAYS, SUMMARY])

    def reserve(self, names: Iterable[str]) -> None:
        """Called before the work with the files that it will write."""
        for file in (self.path / name for name in names):
            blocked = file.parent.exists() and not file.parent.is_dir()
            require(
                file in self.earlier or not (file.exists() or blocked),
                f"{file.parent if blocked else file} is no result of ads, and is in the way; "
                "move it, or give another --out",
            )

    def unfinished(self) -> Path:
        """The subfolder for pieces of the work."""
        self._note()
        return self.path / UNFINISHED

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with atomic(self.path / name) as partial:
            yield partial
            self.names.append(name)
            self._note()
            # The summary goes first, as a folder that has one is whole.
            stale = sorted(self.earlier - {self.path / name}, key=lambda f: f.name != SUMMARY)
            self._remove(stale)
            self.earlier = set()

    def write(self, name: str, contents: bytes) -> None:
        with self.writing(name) as partial:
            partial.write_bytes(contents)

    def finish(self) -> None:
        # A kill can leave a piece under its hidden name.
        halves = (self.path / UNFINISHED).glob(".????????-*")
        self._remove(
            sorted({*halves, *unfinished_files(self.path)}, key=lambda f: f.suffix == ".json")
        )

    def abandon(self) -> None:
        """After a failure, a journal of nothing must not keep the next command out."""
        nothing_new = not self.names and unfinished_files(self.path) == {self.path / JOURNAL}
        if nothing_new and (not self.earlier or self.path / SUMMARY in self.earlier):
            self.finish()

    def _note(self) -> None:
        earlier = [file.relative_to(self.path).as_posix() for file in self.earlier]
        journal = {"format": "journal", "version": JOURNAL_VERSION, "identity": self.identity}
        write_text(self.path / JOURNAL, json.dumps(journal | {"files": earlier + self.names}))

    def _remove(self, files: Iterable[Path]) -> None:
        for file in files:
            file.unlink(missing_ok=True)
            if file.parent != self.path:
                with suppress(OSError):  # a subfolder goes only if it is empty
                    file.parent.rmdir()


@contextmanager
def claimed_folder(
    out: str | Path | None,
    command: str,
    overwrite: bool = False,
    identity: str | None = None,
    inputs: Sequence[Path] = (),
) -> Iterator[Folder]:
    """`out`; or else the results/COMMAND-N that this command left unfinished, or a new one."""
    with ExitStack() as stack:
        if out is None:
            path = _numbered(command, identity, stack)
        else:
            path = Path(out).expanduser()
            stack.enter_context(locked(path / "results", path))
            require(
                overwrite or _resumes(path, identity) or written_files(path) <= {path / JOURNAL},
                f"{path} holds earlier results; pass --overwrite or another --out",
            )
        folder = Folder(path, identity, inputs)
        stack.callback(folder.abandon)
        yield folder


def _resumes(path: Path, identity: str | None) -> bool:
    journal = stored(path / JOURNAL, "journal")
    if journal.get("version", JOURNAL_VERSION) != JOURNAL_VERSION:
        raise InputError(f"{path} was begun by a later release; upgrade ads")
    return identity is not None and journal.get("identity") == identity


def _numbered(command: str, identity: str | None, stack: ExitStack) -> Path:
    begun = [p for p in sorted(Path("results").glob(f"{command}-*")) if _resumes(p, identity)]
    numbers = count(1)
    while True:
        resumed = bool(begun)
        path = begun.pop() if resumed else Path("results", f"{command}-{next(numbers)}")
        if resumed or not path.exists():
            with suppress(InUse):
                stack.enter_context(locked(path / "results", path))
                return path
