"""Every command and Python entry point, timed in a process of its own. `speed` runs this."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Any

import numpy as np

import ads
from ads.errors import require

ROOT = Path(ads.__file__).parents[1]
STEADY_SECONDS = 4
# The commands call the Python entry point of the same name, whose own time is their inference.
COMMANDS = {
    "run": "run x.npy {prior} {size} --budget 10%",
    "discover": "discover x.npy {prior} {size} --targets targets.npy --budget 32",
    "stream": "stream clip.npy {prior} {size} --budget 12.5%",
    "dehaze": f"dehaze x.npy --prior {ROOT}/models/echo --haze-prior {ROOT}/models/haze --native",
    "radar": "radar chirps.npy",
    "compare": "compare clip.npy {prior} {size} --budgets 10% --count {count} --steps 4",
    "train": "train clip.npy --steps {count} --set calibrate=0 --set batch=4",
    "distill": "distill {name} clip.npy --steps {count} --set calibrate=0 --set batch=4",
    "tune": "tune clip.npy {prior} --budget 10% --steps 4 --updates {count}",
    "info": "info {name}",
    "demo": "demo",
}


def measured(folder: Path, *words: str) -> tuple[float, dict[str, Any]]:
    """The wall seconds of a command or entry point, and what it reports. It caches in `folder`."""
    env = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    env |= {"XDG_CACHE_HOME": str(folder), "PYTHONPATH": str(ROOT)}
    command, start = [sys.executable, "-m", "experiments.entry_points", *words], time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    require(done.returncode == 0, f"{' '.join(words)} failed: {done.stderr[-500:]}")
    report = json.loads(done.stdout.splitlines()[-1])
    return seconds - report.get("probing", 0), report


def case(folder: Path, entry: str, side: int, count: int, backend: str) -> list[str]:
    """Write the inputs, and give the words that run `entry` on them."""
    from ads.catalogue import SAMPLES
    from ads.ops.image import resize
    from ads.tasks.radar.fmcw import simulate

    image = resize(np.load(SAMPLES / "brain.npy")[0, ..., None], (side, side))[..., 0].astype("u1")
    frames = np.stack([np.roll(image, i, 1) for i in range(8 * count)])
    arrays = {"x": frames[:count], "targets": frames[:count] > 128, "clip": frames}
    arrays["chirps"] = simulate(16 * count, 2 * side)[0].received
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array[..., None] if name == "clip" else array)
    prior = "mnist" if side <= 32 else f"{ROOT}/models/echo"
    if entry in (*PYTHON, "steady"):
        return [entry, prior, backend]
    fields = {"name": prior, "prior": f"--prior {prior}", "size": f"--size {side} {side}"}
    words = COMMANDS[entry].format(count=max(count, 2), **fields).split()
    written = [] if entry == "info" else ["--out", f"out-{entry}", "--overwrite"]
    return [
        *words,
        *written,
        *["--no-plots"] * (entry not in ("info", "tune")),
        "--backend",
        backend,
    ]


def _acquisition(prior: Any, images: np.ndarray) -> list[Any]:
    results = []
    for image in images:
        scan = ads.Acquisition(prior, "pixels", "10%", shape=image.shape)
        while not scan.done:
            scan.tell(image[scan.ask().mask])
        results.append(scan.result())
    return results


PYTHON: dict[str, Callable[[Any, np.ndarray], list[Any]]] = {
    "Acquisition": _acquisition,
    "separate": lambda prior, images: [ads.separate(prior, prior, images)],
}


def _call_timer(prior: Any, settings: dict[str, Any]) -> Callable[[], float]:
    """Gives the seconds that the network alone takes for one particle, in a batch like a run's."""
    from ads.ops.backend import jit, to_device, to_numpy

    batch, program = settings["particles"], jit(prior.estimate, prior.variables)
    x, level = to_device((np.zeros((batch, *settings["shape"], 1), "f"), np.float32(1)))
    return lambda: (
        median(repeat(lambda: to_numpy(program(x, level, x, x)), number=1, repeat=9)) / batch
    )


def _steady(source: str, images: np.ndarray) -> dict[str, float]:
    """Medians over runs that take turns with the bare network, which cancels a machine's drift."""
    prior = ads.load_prior(source)
    run = partial(ads.run, prior, images, budget="10%", shape=images.shape[1:])
    first = run(steps=2)
    timer = _call_timer(prior, first.settings)
    runs: list[tuple[float, float]] = []
    while len(runs) < 3 or sum(seconds for seconds, _ in runs) < STEADY_SECONDS:
        result = run()
        runs.append((result.seconds, timer() * result.network_calls / result.seconds))
    return dict(zip(("seconds", "network"), np.median(runs, 0), strict=True))


def main(words: list[str]) -> None:
    from ads.cli import main as command
    from ads.ops.backend import cache_compilations, choose_backend

    report: dict[str, Any] = {}
    if words[0] == "steady":
        choose_backend(words[2])
        report = _steady(words[1], np.load("x.npy"))
    elif words[0] in PYTHON:
        choose_backend(words[2])
        cache_compilations()
        results = PYTHON[words[0]](ads.load_prior(words[1]), np.load("x.npy"))
        report = {k: sum(getattr(r, k) for r in results) for k in ("seconds", "compile_seconds")}
    elif words == ["--help"]:
        with suppress(SystemExit):
            command(words)
    else:
        require(command(words) == 0, "the command failed")
        written = Path(words[words.index("--out") + 1] if "--out" in words else "", "summary.json")
        report = json.loads(written.read_text()) if written.is_file() else {}
    # The peak that the system reports to a parent starts at the parent's own.
    status = Path("/proc/self/status")
    peak = status.read_text().split("VmHWM:")[1].split()[0] if status.exists() else "nan"
    report["gigabytes"], start = float(peak) * 1024 / 1e9, time.perf_counter()
    # Several inputs run side by side, where one call's time says nothing of the network's share.
    if "--size" in words and (words[0] == "stream" or (words[0], report["count"]) == ("run", 1)):
        prior = ads.load_prior(words[words.index("--prior") + 1])
        calls = report["network_calls"] * report["count"]
        report["network"] = _call_timer(prior, report["settings"])() * calls / report["seconds"]
    print(json.dumps(report | {"probing": time.perf_counter() - start}))


if __name__ == "__main__":
    main(sys.argv[1:])
