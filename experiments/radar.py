"""Interference mitigation against zeroing and a sparse solver, on simulated and on real frames."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import fft, ndimage

import ads
from experiments.evaluation import launch, parser_for

SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 3, "chirps": 32, "paper_count": 1},
    "full": {"count": 12, "chirps": 32, "paper_count": 2},
}
SNRS, INRS, KINDS = (-20, 0, 20), (0, 10, 20, 30), ("uncorrelated", "semi-correlated")
REAL = ("doppler_example", "doppler_example_1", "simple_frame_1", "frame")
TUNING_SEED, TUNING_FRAMES = 10**6, 6
# A frame: what is received, the same without interference, and the noise's power.
Frame = tuple[np.ndarray, np.ndarray, float]


def zeroing(chirps: np.ndarray, threshold: float, width: int) -> np.ndarray:
    return chirps * (ndimage.uniform_filter1d(np.abs(chirps) ** 2, width) < threshold)


def sparse_solver(chirps: np.ndarray, level: float, ratio: float) -> np.ndarray:
    """Targets sparse in frequency and interference sparse in time, by alternating thresholds."""

    def garrote(x: np.ndarray, threshold: Any) -> np.ndarray:
        return x * np.maximum(1 - threshold**2 / (np.abs(x) ** 2 + 1e-30), 0)

    found, peak = 0 * chirps, np.abs(chirps).max()
    for threshold in np.geomspace(max(peak, level), level, 30):
        targets = fft.ifft(garrote(fft.fft(chirps - found, norm="ortho"), threshold), norm="ortho")
        found = garrote(chirps - targets, ratio * threshold)
    return chirps - found


def tuned(frames: list[Frame]) -> dict[str, Callable[[np.ndarray, np.ndarray, float], np.ndarray]]:
    """Each rival with its best settings on `frames`. They know the clean and noise powers."""

    def zero(y: np.ndarray, clean: np.ndarray, noise: float, k: float, width: int) -> np.ndarray:
        return zeroing(y, k * np.mean(np.abs(clean) ** 2), width)

    def solve(y: np.ndarray, clean: np.ndarray, noise: float, k: float, ratio: float) -> np.ndarray:
        return sparse_solver(y, k * noise**0.5, ratio)

    thresholds = (1.2, 1.5, 2, 3, 5, 8, 15, 30, np.inf)
    grids = {
        "Zeroing": [partial(zero, k=k, width=w) for k, w in product(thresholds, (1, 3, 7, 15))],
        "Sparse solver": [
            partial(solve, k=k, ratio=r) for k, r in product((1.5, 2.5, 4), (0.4, 0.7, 1))
        ],
    }
    return {
        name: min(grid, key=lambda method: np.mean([nmse(method(*f), f[1]) for f in frames]))
        for name, grid in grids.items()
    }


def nmse(output: np.ndarray, clean: np.ndarray) -> float:
    return float(
        10 * np.log10(np.sum(np.abs(output - clean) ** 2) / np.sum(np.abs(clean) ** 2) + 1e-12)
    )


def scores(output: np.ndarray, clean: np.ndarray) -> tuple[float, float, float, float]:
    """NMSE, the noise floor's rise, and CFAR's hits and false alarms against the clean frame's.

    The floor is the map's median beside its strongest cell, so that zeroing a frame gains nothing.
    """
    from ads.tasks.radar.spectra import cfar, decibels, range_doppler

    truth, power = range_doppler(clean), range_doppler(output) + 1e-30
    strongest = truth.argmax()
    floors = [decibels(np.median(p) / p.flat[strongest]) for p in (power, truth)]
    cells, found = cfar(truth, 1e-6), cfar(power, 1e-6)
    targets, count = ndimage.label(cells)
    hits = len(set(targets[found & cells])) / count if count else np.nan
    false = ndimage.label(found & ~ndimage.maximum_filter(cells, 5, mode="wrap"))[1]
    return nmse(output, clean), float(floors[0] - floors[1]), 100 * hits, false


def simulated(kind: str, snr: int, inr: int, chirps: int, seed: int) -> Frame:
    from ads.tasks.radar.fmcw import simulate

    scene = simulate(chirps, 256, snr, inr, kind, 1 + seed % 3, seed=seed)[0]
    return scene.received, scene.clean, 1.0


def real_frames() -> list[np.ndarray]:
    from experiments.data import local_array

    frames = [local_array("radar_fmcw/radar_fmcw.npz", key) @ [1, 1j] for key in REAL]
    return [frame[:, 0] if frame.ndim == 3 else frame for frame in frames]


def recorded(kind: str, inr: int, chirps: int, seed: int) -> Frame:
    from ads.tasks.radar.fmcw import interference
    from ads.tasks.radar.spectra import range_doppler

    rng, frame = np.random.default_rng(seed), real_frames()[seed % len(REAL)]
    noise = float(np.median(range_doppler(frame)) / np.log(2))
    clean = frame[rng.integers(len(frame) - chirps + 1) :][:chirps]
    added = (
        interference(chirps, clean.shape[1], kind, 1 + seed % 3, rng)
        * (noise * 10 ** (inr / 10)) ** 0.5
    )
    return clean + added, clean, noise


def cells(arguments: Namespace) -> Iterator[tuple[str, list[Any], Callable[[int], Frame]]]:
    for kind, snr, inr in product(KINDS, SNRS, INRS):
        yield "simulated", [kind, snr, inr], partial(simulated, kind, snr, inr, arguments.chirps)
    for kind, inr in product(KINDS, (*INRS, 40)):
        yield "real", [kind, "real", inr], partial(recorded, kind, inr, arguments.chirps)


def experiment(arguments: Namespace) -> None:
    from ads.tasks.radar.fmcw import simulate
    from experiments.report import cell, markdown, write_markdown

    lines: list[list[Any]] = []
    pooled: dict[tuple[str, str], list[np.ndarray]] = {}
    for source, label, draw in cells(arguments):
        if not re.search(arguments.only, source):
            continue
        frames = [draw(arguments.seed + i) for i in range(arguments.count)]
        methods = {
            "None": lambda y, *_: y,
            **tuned([draw(TUNING_SEED + i) for i in range(TUNING_FRAMES)]),
            "`fast`": lambda y, *_: ads.remove_interference(y).signal,
            "`paper`": lambda y, *_: ads.remove_interference(y, preset="paper").signal,
        }
        lines.append(label)
        for name, method in methods.items():
            some = frames[: arguments.paper_count] if name == "`paper`" else frames
            scored = np.array([scores(method(*frame), frame[1]) for frame in some])
            pooled.setdefault((source, name), []).append(scored)
            lines[-1].append(cell(scored[:, 0], 1))
    totals = []
    for (source, name), parts in pooled.items():
        columns = np.concatenate(parts).T
        totals.append(
            [source, name, len(columns[0]), *(cell(c[np.isfinite(c)], 1) for c in columns)]
        )
    quiet = [
        simulate(128, 256, snr, seed=arguments.seed + i)[0].clean for i, snr in enumerate(SNRS * 3)
    ]
    quiet += real_frames() if re.search(arguments.only, "real") else []
    changes = [
        nmse(*pair)
        for frame in quiet
        for pair in zip(ads.remove_interference(frame).signal, frame, strict=True)
    ]
    report = [
        "# Radar: NMSE in dB against the frame without interference",
        markdown(["Interferers", "SNR", "INR", *methods], lines),
        markdown(
            [
                "Frames",
                "Method",
                "n",
                "NMSE, dB",
                "Floor's rise, dB",
                "Targets found, %",
                "False alarms",
            ],
            totals,
        ),
        f"Of {len(changes):,} chirps without interference, {np.sum(np.array(changes) > -30)} "
        "changed by over -30 dB.",
    ]
    write_markdown(arguments.out / "table.md", report)


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for(
        "radar", f"{__doc__} --only takes: simulated, real.", "count only seed paper-count"
    )
    parser.add_argument("--chirps", type=int, help="in each frame")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
