"""Working through many inputs in batches, on as many cores as help."""

import os
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from ads.errors import require
from ads.ops.backend import backend_name, devices, on_accelerator
from ads.ops.program import THREAD

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
# Particle pixels in one call of the network: past these, caches or memory overflow.
BATCH_PIXELS = {"cpu": 2**16, "accelerator": 2**20}
# Python's share of a step lets no more threads help; and larger inputs need the memory.
MOST_THREADS, MOST_THREADED_PIXELS = 4, 2**19


def threads_for(pixels: int) -> int:
    """JAX spreads one small convolution poorly over cores, but runs several at once well."""
    if backend_name() != "jax" or devices() != ["cpu:0"] or pixels > MOST_THREADED_PIXELS:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


def batch_size_for(pixels: int, inputs: int, given: int | None = None) -> int:
    """For inputs of so many particle `pixels`. Powers of two mean that few sizes are compiled."""
    require(given is None or given >= 1, "batch_size must be 1 or more")
    here, room = devices(), BATCH_PIXELS["accelerator" if on_accelerator() else "cpu"]
    share = inputs / len(here) / threads_for(pixels)
    if on_accelerator():
        share = 2 ** np.ceil(np.log2(share))  # there, one padded batch is quicker than two
    each = 2 ** int(np.log2(max(min(room // pixels, share), 1)))
    return -(-min(given, inputs) // len(here)) * len(here) if given else each * len(here)


def batches(members: np.ndarray, size: int) -> list[np.ndarray]:
    """A last batch repeats its inputs, so that nothing is compiled twice."""
    return [np.resize(members[at : at + size], size) for at in range(0, len(members), size)]


def side_by_side(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], threads: int
) -> Generator[Outcome, None, None]:
    """`map(work, jobs)`. The workers' compiling counts as the caller's, and they stop with it."""
    if min(threads, len(jobs)) == 1:
        yield from map(work, jobs)
        return
    stop = threading.Event()

    def counted(job: Job) -> tuple[Outcome, float]:
        THREAD.compiling, THREAD.stop = 0.0, stop
        return work(job), THREAD.compiling

    with ThreadPoolExecutor(threads) as pool:
        try:
            for outcome, compiling in pool.map(counted, jobs):
                THREAD.compiling += compiling
                yield outcome
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
