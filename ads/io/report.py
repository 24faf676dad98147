"""What reading tells the user on the way: notes, and the bad files that were left out."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ads.errors import InputError, InputWarning

NOTHING_LEFT = "none of the inputs can be used"


@dataclass
class Report:
    """Each line is said once. Unless it is `tolerant`, a bad file ends the reading."""

    tolerant: bool = False
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def note(self, line: str) -> None:
        _say(printable(line), self.notes)

    @contextmanager
    def leaving_out(self, many: bool = True) -> Iterator[None]:
        """Around the work on one file, which may be one of `many`."""
        try:
            yield
        except InputError as error:
            if not (self.tolerant and many):
                raise
            _say(printable(f"left out: {error}"), self.failures)

    @contextmanager
    def noting_warnings(self) -> Iterator[None]:
        """The library's own warnings become notes."""
        show = warnings.showwarning

        def noted(message: Any, category: type[Warning], *place: Any) -> None:
            if category is InputWarning:
                self.note(str(message))
            else:
                show(message, category, *place)

        with warnings.catch_warnings(action="always", category=InputWarning):
            warnings.showwarning = noted  # type: ignore[assignment]
            yield

    def described(self) -> dict[str, list[str]]:
        return {"notes": self.notes, "failures": self.failures}


def printable(text: object) -> str:
    """A file's name may hold bytes that are no text in this locale. They are shown as \\xe9."""
    return str(text).encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def _say(line: str, said: list[str]) -> None:
    if line not in said:
        said.append(line)
        print(line, file=sys.stderr)
