"""Speed and memory: `fast` against `paper` on digits, start-up, and MRI. Use an idle machine."""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import ads
from ads.errors import require
from experiments.evaluation import launch, loaded, parser_for

Figures = Iterator[tuple[str, str]]
BUDGET = 100
SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 64, "paper_count": 4, "timed_steps": 40, "many": 1000},
    "full": {"count": 500, "paper_count": 16, "timed_steps": 1000, "many": 10_000},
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


def start_up(arguments: Namespace) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        yield "`ads --help`", f"{_command(folder, '--help')[0]:.2f} s"
        yield "`ads demo`, with nothing cached", f"{_command(folder, 'demo')[0]:.1f} s"
        yield "`ads demo` again", f"{_command(folder, 'demo')[0]:.1f} s"


def memory(arguments: Namespace) -> Figures:
    from experiments.data import load_images

    with tempfile.TemporaryDirectory() as folder:
        np.save(
            Path(folder, "many.npy"), load_images("mnist", "test", arguments.data, arguments.many)
        )
        # Memory does not depend on the number of steps.
        run = "run many.npy --prior mnist --budget 100 --steps 2 --no-plots"
        peak = _command(folder, *run.split())[1]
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
        peak = _command(folder, *run.split())[1]
        seconds = json.loads(Path(folder, "o", "summary.json").read_text())["seconds"]
    yield "16 simulated coils at 320x320", f"{seconds:.0f} s, peak memory {peak:.2f} GB"


def discovery(arguments: Namespace) -> Figures:
    from ads.catalogue import SAMPLES

    with np.load(SAMPLES / "aerial.npz") as scene:
        for budget in (16, 64, 256):
            result = ads.discover(loaded("aerial"), scene["image"], scene["buildings"], 4, budget)
            yield f"A search of {budget} cells on a 64x64 patch", f"{result.seconds:.2f} s"


def _command(folder: str, *words: str) -> tuple[float, float]:
    """The seconds and peak gigabytes of a command, whose compilation cache is in `folder`."""
    env = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    env |= {"XDG_CACHE_HOME": folder, "PYTHONPATH": str(Path(ads.__file__).parents[1])}
    # A child's peak starts at its parent's, so the child reports its own.
    script = (
        "import atexit, pathlib, sys; from ads.cli import main;"
        "status = pathlib.Path('/proc/self/status');"
        "peak = lambda: status.read_text().split('VmHWM:')[1].split()[0];"
        "atexit.register(lambda: print(peak() if status.exists() else 'nan')); sys.exit(main())"
    )
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", script, *words], cwd=folder, env=env, capture_output=True
    )
    require(done.returncode == 0, f"ads {' '.join(words)} failed: {done.stderr.decode()[-500:]}")
    return time.perf_counter() - start, float(done.stdout.split()[-1]) * 1024 / 1e9


PARTS: dict[str, Callable[[Namespace], Figures]] = {
    "digits": digits,
    "start-up": start_up,
    "memory": memory,
    "mri": mri,
    "discovery": discovery,
}


def experiment(arguments: Namespace) -> None:
    import re

    from ads.io.results import versions
    from experiments.report import markdown, write_markdown

    parts = [part for name, part in PARTS.items() if re.search(arguments.only, name)]
    table = markdown(["What", "Measured"], [figure for part in parts for figure in part(arguments)])
    machine = f"{os.cpu_count()} cores; " + ", ".join(f"{k} {v}" for k, v in versions().items())
    write_markdown(arguments.out / "table.md", ["# Speed", machine, table])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("speed", f"{__doc__} --only takes: {', '.join(PARTS)}.")
    parser.add_argument("--timed-steps", type=int, help="steps of `paper` to time on mnist-ddim")
    parser.add_argument("--many", type=int, help="how many digits the memory is measured for")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
