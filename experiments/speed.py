"""Speed and memory: `fast` against `paper`, and every task and entry point. Use an idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np

import ads
from ads.errors import require
from ads.ops.backend import BACKENDS
from experiments.entry_points import COMMANDS, PYTHON, ROOT, case, measured
from experiments.evaluation import launch, loaded, parser_for

Figures = Iterator[tuple[str, str]]
BUDGET = 100
SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 64, "paper_count": 4, "timed_steps": 40, "many": 1000, "channels": 2}
    | {"backends": ["jax"], "sides": [32], "inputs": [1], "picture_sides": [1024]},
    "full": {"count": 500, "paper_count": 16, "timed_steps": 1000, "many": 10_000, "channels": 32}
    | {"backends": BACKENDS, "sides": [32, 128, 320], "inputs": [1, 10]}
    | {"picture_sides": [1024, 4096]},
}


def digits(arguments: Namespace) -> Figures:
    from ads.metrics import mae
    from experiments.data import load_images
    from experiments.report import cell

    images = load_images("mnist", "test", arguments.data, arguments.count)

    def timed(prior: str, count: int, **options: Any) -> tuple[float, np.ndarray]:
        result = ads.run(
            loaded(prior), images[:count], "pixels", BUDGET, seed=range(count), **options
        )
        return result.seconds / count, mae(result.target, result.mean) / 127.5

    few, steps = arguments.paper_count, arguments.timed_steps
    timed("mnist", len(images), steps=2)  # so that no compiling overlaps with the timed run
    fast, fast_errors = timed("mnist", len(images))
    paper, paper_errors = timed("mnist", few, preset="paper", project=True)
    yield (
        f"`fast` on `mnist`, {len(images)} digits",
        f"{fast:.4f} s a digit, MAE {cell(fast_errors, 4)}",
    )
    yield "`fast` on `mnist`, one digit alone", f"{timed('mnist', 1)[0]:.4f} s"
    yield f"`paper` on `mnist`, {few} digits", f"{paper:.1f} s a digit, MAE {cell(paper_errors, 4)}"
    yield f"`fast` on those {few} digits", f"MAE {cell(fast_errors[:few], 4)}"
    yield "Speed-up on the same weights", f"{paper / fast:,.0f} times"
    # Every step costs the same, and the picks keep their share of the steps.
    short = ads.run(
        loaded("mnist-ddim"), images[0], "pixels", max(steps // 10, 1), preset="paper", steps=steps
    )
    ddim = short.seconds * 1000 / steps
    scaled = "" if steps == 1000 else f" (from {steps} of its 1,000 steps)"
    yield "`paper` on `mnist-ddim`", f"{ddim:.0f} s a digit{scaled}"
    yield "Speed-up of the default over that", f"{ddim / fast:,.0f} times"
    bare = 1000 * _bare_passes(loaded("mnist-ddim"), min(steps, 100))
    yield "`paper` over its bare forward and backward passes", f"{ddim / bare:.2f} times"


def _bare_passes(prior: Any, repeats: int) -> float:
    from ads.ops.backend import jit, to_device, to_numpy, vjp

    def both(noisy: Any, level: Any) -> Any:
        estimate, pullback = vjp(lambda u: prior.denoise(u, level), noisy)
        return estimate, pullback(estimate)

    program = jit(both, prior.variables)
    inputs = to_device(
        (np.random.default_rng(0).standard_normal((16, *prior.shape), "f"), np.float32(1))
    )
    to_numpy(program(*inputs))
    start = time.perf_counter()
    for _ in range(repeats):
        to_numpy(program(*inputs))
    return (time.perf_counter() - start) / repeats


def overhead(arguments: Namespace) -> Figures:
    """The host's share of an accelerator's path: all but the compiled programs."""
    from unittest.mock import patch

    from ads.ops.backend import to_numpy
    from ads.ops.program import Program
    from experiments.data import load_images

    images, inside, call = load_images("mnist", "test", arguments.data, 500), [], Program.__call__
    prior = ads.prior_from_denoiser(lambda u, s: u / (1 + s**2), (32, 32, 1), (0, 255))

    def timed_call(*given: Any) -> Any:
        start, output = time.perf_counter(), call(*given)
        to_numpy(output)
        inside.append(time.perf_counter() - start)
        return output

    with patch("ads.acquire.driver.compiles_whole"), patch.object(Program, "__call__", timed_call):
        for _ in range(2):
            inside.clear()
            start = time.perf_counter()
            ads.run(prior, images, budget=BUDGET, batch_size=500, steps=24, particles=2)
            python = time.perf_counter() - start - sum(inside)
    yield f"Python's part of {len(images)} digits in one program", f"{python:.3f} s"


def pictures(arguments: Namespace) -> Figures:
    from ads.catalogue import SAMPLES
    from ads.io.read import read_source

    sample = read_source(SAMPLES / "micrograph.png").data[0, ..., 0]
    picture = np.pad(sample, (0, 256), "symmetric")
    seconds = ads.run(loaded("general"), picture, budget="10%").seconds
    yield "`general` on 512x512 at 10%", f"{seconds:.2f} s"
    scan, waits = ads.Acquisition(loaded("general"), budget="10%", shape=picture.shape), []
    request = scan.ask()
    while len(scan.order) + len(request.indices) < scan.plan.budget:
        start = time.perf_counter()
        scan.tell(picture[tuple(request.points.T)], request.route)
        (request := scan.ask()).route  # noqa: B018
        waits.append(1000 * (time.perf_counter() - start))
    yield "From `tell` to the next route", f"median {np.median(waits):.0f} ms"
    for side in arguments.picture_sides:
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "x.npy"), np.pad(sample, (0, side - len(sample)), "symmetric"))
            report = measured(Path(folder), "run", "x.npy", "--budget", "10%", "--out", "o")[1]
        spent = f"{report['seconds']:.0f} s, peak memory {report['gigabytes']:.2f} GB"
        yield f"`ads run` on {side}x{side} at 10%", spent


def start_up(arguments: Namespace) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        yield "`ads --help`", f"{measured(Path(folder), '--help')[0]:.2f} s"
        yield "`ads demo`, with nothing cached", f"{measured(Path(folder), 'demo')[0]:.1f} s"
        yield "`ads demo` again", f"{measured(Path(folder), 'demo')[0]:.1f} s"


def memory(arguments: Namespace) -> Figures:
    from experiments.data import load_images

    with tempfile.TemporaryDirectory() as folder:
        np.save(
            Path(folder, "many.npy"), load_images("mnist", "test", arguments.data, arguments.many)
        )
        # Memory does not depend on the number of steps.
        run = "run many.npy --prior mnist --budget 100 --steps 2 --no-plots"
        peak = measured(Path(folder), *run.split())[1]["gigabytes"]
    yield f"Peak memory for {arguments.many:,} digits, results included", f"{peak:.2f} GB"


def mri(arguments: Namespace) -> Figures:
    from ads.catalogue import SAMPLES
    from ads.ops.fourier import to_kspace
    from ads.ops.image import resize
    from ads.sensing.phase import with_smooth_phase

    prior, brain = loaded("brain-mri"), np.load(SAMPLES / "brain.npy")
    kspace = to_kspace(with_smooth_phase(brain))[0]
    result = ads.run(prior, kspace, "kspace-lines", 32, kspace=True)
    yield "A single-coil 128x128 slice at 4x", f"{result.seconds:.2f} s"
    scan, waits = ads.Acquisition(prior, "kspace-lines", 32), []
    scan.warm_up()
    request = scan.ask()
    while len(scan.order) + len(request.indices) < 32:
        start = time.perf_counter()
        scan.tell(kspace[request.mask])
        request = scan.ask()
        waits.append(1000 * (time.perf_counter() - start))
    yield (
        "From `tell` to the next `ask`",
        f"median {np.median(waits):.0f} ms, most {max(waits):.0f} ms",
    )
    with tempfile.TemporaryDirectory() as folder:
        large = resize(brain[..., None], (320, 320))[..., 0]
        np.save(Path(folder, "coils.npy"), to_kspace(with_smooth_phase(large.repeat(16, 0))))
        run = "run coils.npy --kspace --coil-axis 0 --prior brain-mri --budget 25% --out o"
        report = measured(Path(folder), *run.split())[1]
    spent = f"{report['seconds']:.0f} s, peak memory {report['gigabytes']:.2f} GB"
    yield "16 simulated coils at 320x320", spent


def discovery(arguments: Namespace) -> Figures:
    from ads.catalogue import SAMPLES

    with np.load(SAMPLES / "aerial.npz") as scene:
        for budget in (16, 64, 256):
            result = ads.discover(loaded("aerial"), scene["image"], scene["buildings"], 4, budget)
            yield f"A search of {budget} cells on a 64x64 patch", f"{result.seconds:.2f} s"


def separation(arguments: Namespace) -> Figures:
    from ads.sampling.unconditional import draw_samples
    from ads.tasks.radar.fmcw import simulate

    frame = (draw_samples(loaded("echo"), 1)[0] + 1) / 2
    seconds = ads.dehaze(loaded("echo"), loaded("haze"), frame).seconds
    yield "Dehazing a 112x112 frame", f"{seconds:.2f} s"
    seconds = ads.remove_interference(simulate(128, 256)[0].received).seconds
    yield "Interference in 128 chirps of 256 samples", f"{seconds:.2f} s"
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "cube.npy"), [simulate(256, 1024)[0].received] * arguments.channels)
        report = measured(Path(folder), "radar", "cube.npy", "--out", "o")[1]
    spent = f"{report['seconds']:.0f} s, peak memory {report['gigabytes']:.2f} GB"
    yield f"A {arguments.channels}x256x1024 cube", spent


def long_stream(arguments: Namespace) -> Figures:
    from experiments.data import local_array

    clip, peaks = local_array("echo_clips/echo_clips.npz", "echotracker"), []
    with tempfile.TemporaryDirectory() as folder:
        for count in (arguments.many // 10, arguments.many):
            # Forwards and backwards, so that there is no cut to start afresh from.
            np.save(Path(folder, "x.npy"), np.resize([*clip, *clip[::-1]], (count, 112, 112)))
            run = "stream x.npy --prior echo --budget 14 --out o --overwrite --format mp4"
            report = measured(Path(folder), *run.split())[1]
            peaks.append(f"{report['gigabytes']:.2f} GB")
        scores, cycle = np.load(Path(folder, "o/result.npz"))["psnr"], 2 * len(clip)
    times = "median {median_ms:.1f} ms, 99th percentile {p99_ms:.1f} ms".format(**report["metrics"])
    yield (
        f"A stream of {count:,} frames, 14 of 112 columns",
        f"{times}, {report['metrics']['cuts']} cuts",
    )
    yield "Its peak memory at a tenth of the frames, and at all", " and ".join(peaks)
    first, last = scores[cycle : 2 * cycle].mean(), scores[-cycle:].mean()
    yield f"Its PSNR over the second and the last {cycle} frames", f"{first:.2f} and {last:.2f} dB"


def scaling(arguments: Namespace) -> Figures:
    def cost(count: int, side: int, budget: int | str) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            images = np.random.default_rng(0).integers(256, size=(count, side, side), dtype="u1")
            np.save(Path(folder, "x.npy"), images)
            run = f"run x.npy --prior mnist --size {side} {side} --budget {budget} --steps 32"
            report = measured(Path(folder), *run.split(), "--out", "o", "--no-plots")[1]
        return np.array([report["seconds"], report["gigabytes"]])

    pairs: dict[str, Any] = {
        "inputs: 160 against 16": ((160, 32, 50), (16, 32, 50)),
        "budget: 10,000 against 1,000 pixels": ((1, 128, 10_000), (1, 128, 1000)),
        "pixels and budget: sides of 304 and 96": ((1, 304, "10%"), (1, 96, "10%")),
        "pixels and budget: sides of 1,012 and 320": ((1, 1012, "10%"), (1, 320, "10%")),
    }
    for name, (large, small) in pairs.items():
        seconds, peak = cost(*large) / cost(*small)
        yield f"Ten times the {name}", f"{seconds:.1f} times the time, {peak:.1f} times the memory"


def gpu(arguments: Namespace) -> Figures:
    """Checks the accelerator's results against the CPU's, and times it."""
    from ads.ops.backend import devices
    from experiments.data import load_images

    if devices()[0].startswith("cpu"):
        yield "GPU", "None was found, so nothing was measured"
        return
    images = load_images("mnist", "test", arguments.data, 500)
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "x.npy"), images[:8])
        run = "-m ads run x.npy --prior mnist --budget 200 --policy random --out o --no-plots"
        hidden = {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu", "PYTHONPATH": str(ROOT)}
        subprocess.run(
            [sys.executable, *run.split()], cwd=folder, env=os.environ | hidden, check=True
        )
        expected = np.load(Path(folder, "o/result.npz"))["mean"]
    apart = np.abs(
        ads.run(loaded("mnist"), images[:8], budget=200, policy="random").mean - expected
    )
    require(
        apart.mean() < 0.5, f"the GPU's results are {apart.mean():.2f} grey levels off the CPU's"
    )
    yield "Mean difference from the CPU", f"{apart.mean():.3f} grey levels"
    result = ads.run(loaded("mnist"), images, budget=BUDGET)
    error = np.abs(result.mean - result.target).mean() / 127.5
    yield f"{len(images)} digits", f"{result.seconds:.2f} s, MAE {error:.4f}"
    yield from islice(mri(arguments), 2)
    stream, frame = ads.Stream(loaded("echo"), budget=14), np.full((112, 112), 90, "u1")
    waits = [stream.tell(frame[stream.ask().mask]).seconds for _ in range(200)]
    yield "A stream at 112x112", f"{1 / np.median(waits):.0f} frames a second"
    yield "Training on digits", f"{training_rate(images):,.0f} a second"


def training_rate(images: np.ndarray, batch: int = 1024, steps: int = 640) -> float:
    """Signals a second, without compiling."""
    prior = ads.train(images, size=32, batch=batch, steps=steps, calibrate=0)
    return batch * steps / (60 * prior.provenance["minutes"])


def _entry(entry: str, side: int, count: int, backend: str) -> tuple[float, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        return measured(Path(folder), *case(Path(folder), entry, side, count, backend))


def backends(arguments: Namespace) -> Figures:
    """`ads.run` once it is warm. Several inputs run side by side, so have no network share."""
    for side, count in product(arguments.sides, arguments.inputs):
        figures = []
        for backend in arguments.backends:
            got = _entry("steady", side, count, backend)[1]
            share = f" ({got['network']:.0%} network)" * (count == 1)
            figures.append(f"{backend} {got['seconds']:.3f} s{share}")
        yield f"`ads.run` of {count} at {side}x{side}", "; ".join(figures)


def entry_points(arguments: Namespace) -> str:
    """A table with a cell for each backend, from one run in a new process with nothing cached."""
    from experiments.report import markdown

    lines, first = [], (arguments.sides[0], arguments.inputs[0])
    for entry, side, count in product(arguments.entries, arguments.sides, arguments.inputs):
        if entry in ("info", "demo") and (side, count) != first:
            continue
        cells = [_cell(*_entry(entry, side, count, backend)) for backend in arguments.backends]
        lines.append([entry, side, count, *cells])
        print(*lines[-1], sep=" | ", file=sys.stderr)
    return markdown(["Entry point", "Side", "Inputs", *arguments.backends], lines)


def _cell(wall: float, got: dict[str, Any]) -> str:
    """Start-up + compilation + inference, or else the whole; peak memory; the network's share."""
    times = f"{wall:.1f}"
    if "seconds" in got:
        compiling, seconds = got["compile_seconds"], got["seconds"]
        times = f"{wall - compiling - seconds:.1f} + {compiling:.1f} + {seconds:.2f}"
    share = f", {got['network']:.0%}" if "network" in got else ""
    return f"{times} s, {got['gigabytes']:.2f} GB{share}"


PARTS: dict[str, Callable[[Namespace], Figures]] = {
    "digits": digits,
    "overhead": overhead,
    "pictures": pictures,
    "start-up": start_up,
    "memory": memory,
    "mri": mri,
    "discovery": discovery,
    "separation": separation,
    "stream": long_stream,
    "scaling": scaling,
    "backends": backends,
    "gpu": gpu,
}


def experiment(arguments: Namespace) -> None:
    import re

    from ads.io.results import versions
    from experiments.report import markdown, write_markdown

    parts = [part for name, part in PARTS.items() if re.search(arguments.only, name)]
    table = markdown(["What", "Measured"], [figure for part in parts for figure in part(arguments)])
    machine = f"{os.cpu_count()} cores; " + ", ".join(f"{k} {v}" for k, v in versions().items())
    tables = [table] if parts else []
    if re.search(arguments.only, "entry-points"):
        tables.append(entry_points(arguments))
    write_markdown(arguments.out / "table.md", ["# Speed", machine, *tables])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for(
        "speed",
        f"{__doc__} --only takes: {', '.join(PARTS)}, entry-points.",
        "data count only paper-count",
    )
    parser.add_argument("--timed-steps", type=int, help="steps of `paper` to time on mnist-ddim")
    parser.add_argument("--many", type=int, help="how many digits or frames memory is measured for")
    parser.add_argument("--channels", type=int, help="of the radar cube")
    entries = [*COMMANDS, *PYTHON]
    parser.add_argument("--entries", nargs="+", choices=entries, default=entries)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS)
    parser.add_argument("--sides", nargs="+", type=int, help="of the entry points' images")
    parser.add_argument("--picture-sides", nargs="*", type=int, help="of the large pictures")
    parser.add_argument("--inputs", nargs="+", type=int, help="their numbers of inputs")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
