"""The one exception that bad input raises, and the one warning."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the remedy."""


class InputWarning(UserWarning):
    """Something the user gave can be used, but its result should not be trusted."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def lookup(table: Mapping[str, T], name: object, what: str) -> T:
    """`table[name]`, or an error that suggests the nearest name."""
    if isinstance(name, str) and name in table:
        return table[name]
    shown = repr(name[:80]) if isinstance(name, str) else reprlib.repr(name)
    near = get_close_matches(shown.strip("'"), table, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(table)}"
    raise InputError(f"unknown {what} {shown}; {hint}")


@contextmanager
def reading(
    path: object, what: str, remedy: str = "if it is not damaged, save it in another format"
) -> Iterator[None]:
    """Turn whatever a format's library raises on a file into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise InputError(f"{error.filename or path} does not exist; check the path") from error
    except PermissionError as error:
        raise InputError(f"{path} may not be read; check its permissions") from error
    except Exception as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        raise InputError(f"cannot read {path} as {what} ({cause}); {remedy}") from error


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Say which file an error is about, unless its message does."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error
