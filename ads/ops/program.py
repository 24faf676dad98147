"""A compiled function that keeps compilation time apart from running time."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from ads.ops.backend import each_array, jit, to_device, to_numpy

_FIRST_CALLS = threading.RLock()
# The least recently used comes first.
_PROGRAMS: dict[Any, "Program"] = {}
MOST_PROGRAMS = 256


class _Thread(threading.local):
    """How long this thread has spent compiling, and any event that tells it to give up."""

    compiling = 0.0
    stop: threading.Event | None = None

    def heed(self) -> None:
        if self.stop and self.stop.is_set():
            raise KeyboardInterrupt


THREAD = _Thread()


@contextmanager
def lasting_interrupts() -> Iterator[None]:
    """JAX's garbage collection hook can swallow a Ctrl-C, so the next step raises it again."""
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    stop = THREAD.stop = threading.Event()

    def interrupt(*_: object) -> None:
        stop.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        THREAD.stop = None


class Stopwatch:
    """Adds up the time spent inside it, as running and compiling."""

    def __init__(self) -> None:
        self.seconds = self.compiling = 0.0

    def __enter__(self) -> Self:
        self._start = time.perf_counter(), THREAD.compiling
        return self

    def __exit__(self, *error: object) -> None:
        compiling = THREAD.compiling - self._start[1]
        self.compiling += compiling
        self.seconds += time.perf_counter() - self._start[0] - compiling

    def lap(self) -> tuple[float, float]:
        """The two times so far, which then start again."""
        times, self.seconds, self.compiling = (self.seconds, self.compiling), 0.0, 0.0
        return times


class Program:
    def __init__(self, function: Callable[..., Any], variables: Sequence[Any] = ()) -> None:
        self.function = jit(function, variables)
        self.seen: set[tuple[Any, ...]] = set()

    def __call__(self, *arguments: Any) -> Any:
        THREAD.heed()
        shapes = each_array(lambda array: tuple(getattr(array, "shape", ())), arguments)
        if shapes not in self.seen:
            to_numpy(arguments)  # steps still running are not compilation
            with _FIRST_CALLS:
                if shapes not in self.seen:
                    # The first call also runs the function, so it is made twice for a true split.
                    start = time.perf_counter()
                    to_numpy(self.function(*arguments))
                    THREAD.compiling += time.perf_counter() - start
                    self.seen.add(shapes)
        return self.function(*arguments)


def compiled(method: Callable[..., Any], owner: Any, variables: Sequence[Any] = ()) -> Any:
    """`partial(method, owner)`, compiled. Owners that differ only in their arrays share a program.

    It works on a snapshot of `owner`, which later edits leave alone.
    """
    from ads.ops.structure import parted  # it loads Keras, which `ads --help` must not

    structure, arrays = parted(owner)
    with _FIRST_CALLS:
        key = method, structure, tuple(map(id, variables))
        program = _PROGRAMS.pop(key, None) or Program(
            lambda arrays, *arguments: method(structure.build(arrays), *arguments), variables
        )
        _PROGRAMS[key] = program
        if len(_PROGRAMS) > MOST_PROGRAMS:
            del _PROGRAMS[next(iter(_PROGRAMS))]
    return partial(program, to_device(tuple(arrays)))
