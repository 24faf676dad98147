"""From a clip's file to a folder of results, in constant memory."""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from tqdm import tqdm

from ads.acquire.result import Result
from ads.errors import InputError
from ads.io.plots import overview, save_figure
from ads.io.results import costs, write_result
from ads.io.spool import PIECES, Spool
from ads.io.video import Frames, write_clip
from ads.metrics import mean_and_error, psnr
from ads.tasks.streams.simulation import simulate
from ads.tasks.streams.stream import Stream

SHOWN = 4
COSTS = ("network_calls", "seconds", "compile_seconds")


def stream_file(
    stream: Stream, frames: Frames, name: str, folder: Path, ending: str | None, plots: bool
) -> str:
    """`ending` is the format of the reconstructed clip, if one is wanted."""
    spool = Spool(folder)
    try:
        return _stream_file(stream, frames, name, spool, ending, plots)
    except OSError as error:
        kept = f"; {spool.count} finished frames are in {folder / PIECES}" * any(spool.pieces())
        raise InputError(f"{error}{kept}") from error


def _stream_file(
    stream: Stream, frames: Frames, name: str, spool: Spool, ending: str | None, plots: bool
) -> str:
    rates: Counter[float | None] = Counter()

    def pixels() -> Iterator[np.ndarray]:
        for frame, rate in frames:
            rates[rate] += 1
            yield frame

    results, folder = simulate(stream, pixels()), spool.folder
    shown: deque[Result] = deque(maxlen=SHOWN)
    try:
        for result in tqdm(results, unit="frame", disable=None):
            spool.add(_row(result))
            shown.extend([result] if result.mask.any() else [])
    except (InputError, KeyboardInterrupt) as error:
        if not spool.flush():
            raise
        write_result(folder, spool, None)
        spool.clear()
        if isinstance(error, KeyboardInterrupt):
            raise
        kept = f"the {spool.count} frames before it are in {folder / 'result.npz'}"
        raise InputError(f"{error}; {kept}") from error
    spool.flush()
    summary = _summary(stream, spool, name)
    write_result(folder, spool, summary)
    if ending:
        assert stream.value_range is not None
        (low, high), means = stream.value_range, chain.from_iterable(spool.parts("mean"))
        pictures = (np.clip((mean - low) / (high - low), 0, 1) * 255 + 0.5 for mean in means)
        usual = rates.most_common(1)[0][0]
        write_clip(folder / f"reconstruction{ending}", (p.astype("u1") for p in pictures), usual)
    spool.clear()
    if plots and shown:
        save_figure(overview(Result.stack(shown)), folder / "result.png")
    figures = "PSNR {psnr:.1f} dB, and a median of {median_ms:.0f} ms a frame"
    return f"{spool.count} frames: {figures.format(**summary['metrics'])}. Written to {folder}"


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
