"""From a clip's file to a folder of results, in constant memory."""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np
from tqdm import tqdm

from ads.acquire.result import Result
from ads.cli.files.inputs import counted, resizing
from ads.errors import InputError
from ads.io.folder import Folder
from ads.io.plots import FILE_DPI, as_png, overview
from ads.io.report import Report, printable
from ads.io.results import costs, write_summary
from ads.io.spool import PIECES, Spool
from ads.io.video import Frames, write_clip
from ads.io.written import ARRAYS
from ads.metrics import mean_and_error, psnr
from ads.tasks.streams.simulation import simulate
from ads.tasks.streams.stream import Stream

SHOWN = 4
COSTS = ("network_calls", "seconds", "compile_seconds")


def stream_file(
    stream: Stream,
    frames: Frames,
    name: str,
    folder: Folder,
    report: Report,
    ending: str | None,
    plots: bool,
) -> str:
    """`ending` is the format of the reconstructed clip, if one is wanted."""
    clip = f"reconstruction{ending}"
    folder.reserve([clip] * bool(ending) + ["result.png"] * plots)
    spool, rates, sizes = Spool(folder.path), [], set()

    def pixels() -> Iterator[np.ndarray]:
        for frame, rate in frames:
            rates.append(rate)
            sizes.add(frame.shape[:2])
            yield frame

    try:
        shown = _spooled(simulate(stream, pixels()), spool, folder)
        if ending:
            with folder.writing(clip) as partial:
                write_clip(partial, _as_bytes(spool, stream), rates)
        if plots and shown:
            folder.write("result.png", as_png(overview(Result.stack(shown)), FILE_DPI))
        resized, phrase = resizing(sizes, next(spool.parts("mask")).shape[1:])
        summary = _summary(stream, spool, printable(name))
        write_summary(folder, summary | resized | report.described())
    except OSError as error:
        kept = f"; {spool.count} finished frames are in {folder.path / PIECES}"
        raise InputError(f"{error}{kept * any(spool.pieces())}") from error
    figures = "PSNR {psnr:.1f} dB, and a median of {median_ms:.0f} ms a frame"
    frames_done = counted(spool.count, "frame") + phrase.rstrip(",")
    return f"{frames_done}: {figures.format(**summary['metrics'])}. Written to {folder.path}"


def _spooled(results: Iterator[Result], spool: Spool, folder: Folder) -> list[Result]:
    """Write the arrays of every frame, or of those before a fault. Returns the last few results."""
    shown: deque[Result] = deque(maxlen=SHOWN)

    def join() -> None:
        with folder.writing(ARRAYS) as partial:
            spool.join(partial)

    try:
        for result in tqdm(results, unit="frame", disable=None):
            spool.add(_row(result))
            shown.extend([result] if result.mask.any() else [])
    except (InputError, KeyboardInterrupt) as error:
        if not spool.flush():
            raise
        join()
        spool.clear()
        if isinstance(error, KeyboardInterrupt):
            raise
        kept = f"the {spool.count} frames before it are in {folder.path / ARRAYS}"
        raise InputError(f"{error}; {kept}") from error
    spool.flush()
    join()
    return list(shown)


def _as_bytes(spool: Spool, stream: Stream) -> Iterator[np.ndarray]:
    assert stream.value_range is not None
    low, high = stream.value_range
    for mean in chain.from_iterable(spool.parts("mean")):
        yield (np.clip((mean - low) / (high - low), 0, 1) * 255 + 0.5).astype(np.uint8)


def _row(result: Result) -> dict[str, np.ndarray]:
    assert result.target is not None and result.span is not None
    row = {name: getattr(result, name) for name in ("mean", "std", "mask", "order", *COSTS)}
    return row | {"psnr": psnr(result.target, result.mean, result.span)}


def _summary(stream: Stream, spool: Spool, name: str) -> dict[str, Any]:
    scores, calls, seconds, compiling = (
        np.concatenate(list(spool.parts(key))) for key in ("psnr", *COSTS)
    )
    arrived = np.isfinite(scores)
    mean, error = mean_and_error(scores[arrived]) if arrived.any() else (0.0, 0.0)
    waits = 1000 * (seconds[arrived][1:] if arrived.sum() > 1 else seconds)
    counts = {"cuts": stream.cuts, "dropped": int((~arrived).sum())}
    times = {"median_ms": np.median(waits), "p99_ms": np.quantile(waits, 0.99)}
    spent = SimpleNamespace(
        settings=stream.described(),
        value_range=stream.value_range,
        network_calls=calls.mean(),
        seconds=seconds.sum(),
        compile_seconds=compiling.sum(),
    )
    totals = {"metrics": {"psnr": mean} | counts | times, "standard_errors": {"psnr": error}}
    return totals | costs(spent, [name]) | {"count": spool.count}
