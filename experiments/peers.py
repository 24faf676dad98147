"""Time to equal error against zea and deepinv, on the same weights and digits. Install them first.

Each peer's settings are tuned on validation digits. It then runs the test digits at several numbers
of steps, and its best error is the one that we must reach.
"""

import json
import re
import subprocess
import sys
import time
from argparse import SUPPRESS, Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

import ads
from ads.errors import require
from experiments.evaluation import launch, loaded, parser_for

SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 8, "tuning_count": 4, "steps": [25, 75]},
    "full": {"count": 32, "tuning_count": 8, "steps": [25, 75, 300]},
}
TASKS = {"zea": ("columns", 8), "deepinv": ("pixels", 100)}
BACKENDS = {"zea": "jax", "deepinv": "torch"}
SAMPLES, TUNING_STEPS = 4, 25
OURS = [(4, 2), (6, 2), (8, 2), (12, 2), (16, 2), (24, 2), (32, 4)]
# From (N, 32, 32, 1) digits in [-1, 1], our masks, the steps and a setting, to estimates.
Method = Callable[..., np.ndarray]


@cache
def zea_model() -> Any:
    from zea.models.diffusion import DiffusionModel

    class OnOurWeights(DiffusionModel):
        def denoise(self, noisy: Any, noise_rates: Any, signal_rates: Any, **_: Any) -> Any:
            clean = loaded("mnist").denoise(noisy / signal_rates, noise_rates / signal_rates)
            return (noisy - signal_rates * clean) / noise_rates, clean

    return OnOurWeights((32, 32, 1), (-1, 1), min_signal_rate=0.1, max_signal_rate=0.995)


def zea_lines(digits: np.ndarray, _: Any, steps: int, omega: float, warm: float) -> np.ndarray:
    """DPS, then a line by greedy entropy, and again from the last samples."""
    import jax
    from zea.agent.selection import GreedyEntropy

    agent, estimates = GreedyEntropy(1, 32, 32, 32), []
    for digit in digits:
        mask = np.zeros((1, 32, 32, 1), "f")
        samples = mask.repeat(SAMPLES, 0)
        for line in range(TASKS["zea"][1] + 1):
            start = {"initial_samples": samples, "initial_step": int(warm * steps)}
            samples = zea_model().posterior_sample(
                mask * digit + 1e-9,
                SAMPLES,
                steps,
                mask=mask,
                omega=omega,
                seed=jax.random.key(line),
                disable_jit=True,  # its step stays compiled; its compiled loop is slower on a CPU
                **start if line else {},
            )
            samples = np.where(mask > 0, digit, np.clip(samples, -1, 1))
            used = mask
            mask = np.maximum(mask, np.asarray(agent.sample(samples[None, ..., 0])[1])[..., None])
        estimates.append(np.where(used[0] > 0, digit, samples.mean(0)))
    return np.stack(estimates)


def deepinv_method(name: str) -> Method:
    import deepinv
    import torch

    def denoiser(x: Any, sigma: Any, *_: Any, **__: Any) -> Any:
        level = 2 * torch.as_tensor(sigma).float().ravel()[0].clamp(min=0.005)
        clean = loaded("mnist").denoise(2 * x.float().permute(0, 2, 3, 1) - 1, level)
        return ((clean.permute(0, 3, 1, 2) + 1) / 2).to(x.dtype)

    def run(digits: np.ndarray, masks: np.ndarray, steps: int, first: float, second: Any) -> Any:
        x, mask = (
            torch.tensor(a.repeat(SAMPLES, 0), dtype=torch.float32).reshape(-1, 1, 32, 32)
            for a in ((digits + 1) / 2, masks)
        )
        if name == "DDRM":  # it takes one mask for a batch
            sampler = deepinv.sampling.DDRM(denoiser, np.geomspace(first, 0.02, steps), second)
            parts = zip(x.split(SAMPLES), mask[::SAMPLES, None], strict=True)
            found = torch.cat([sampler(m * y, physics(m)) for y, m in parts])
        elif name == "DiffPIR":
            fidelity = deepinv.optim.data_fidelity.L2()
            sampler = deepinv.sampling.DiffPIR(denoiser, fidelity, 0.01, steps, second, first)
            found = sampler(mask * x, physics(mask))
        else:
            settings = {"solver": second, "num_steps": steps, "weight": first}
            sampler = deepinv.sampling.DPS(denoiser, dtype=torch.float32, **settings)
            found = sampler(mask * x, physics(mask))
        found = torch.where(mask > 0, x, found.detach().float().clamp(0, 1)).numpy()
        return 2 * found.reshape(-1, SAMPLES, 32, 32, 1).mean(1) - 1

    def physics(mask: Any) -> Any:
        noise = deepinv.physics.GaussianNoise(0.01)
        return deepinv.physics.Inpainting((1, 32, 32), mask, noise_model=noise)

    torch.manual_seed(0)
    for variable in loaded("mnist").variables:
        variable.trainable = False
    return run


def methods(peer: str) -> Iterator[tuple[str, Method, list[Any]]]:
    if peer == "zea":
        yield "DPS, greedy entropy", zea_lines, list(product((1, 3, 10), (0, 0.15, 0.3, 0.6)))
        return
    yield "DPS", deepinv_method("DPS"), list(product((1, 3, 10, 30, 100, 300), ("ddpm", "ddim")))
    yield "DDRM", deepinv_method("DDRM"), list(product((0.12, 0.25, 0.5, 1, 2), (0.85, 1)))
    yield "DiffPIR", deepinv_method("DiffPIR"), list(product((0.01, 0.1, 0.3, 1, 7), (0.1, 0.5, 1)))


def measure_peer(arguments: Namespace) -> None:
    """Runs on the peer's backend, and leaves its rows in a file."""
    data, rows = np.load(arguments.out / f"{arguments.child}.npz"), []

    def errors(method: Method, part: str, steps: int, setting: Any) -> np.ndarray:
        found = method(data[part], data[f"{part}_mask"], steps, *setting)
        return np.abs(np.nan_to_num(found) - data[part]).mean((1, 2, 3))

    for name, method, grid in methods(arguments.child):
        best = min(grid, key=lambda s: errors(method, "validation", TUNING_STEPS, s).mean())
        for steps in arguments.steps:
            start = time.perf_counter()
            found = errors(method, "test", steps, best)
            seconds = (time.perf_counter() - start) / len(found)
            rows.append([name, f"{steps} steps, {best}", found.tolist(), seconds])
    (arguments.out / f"{arguments.child}.json").write_text(json.dumps(rows))


def experiment(arguments: Namespace) -> None:
    from experiments.data import load_images
    from experiments.report import cell, markdown, write_markdown

    if arguments.child:
        return measure_peer(arguments)
    arguments.out.mkdir(parents=True, exist_ok=True)
    test = load_images("mnist", "test", arguments.data, arguments.count)
    validation, lines = load_images("mnist", "train")[-arguments.tuning_count :], []
    for peer in (name for name in TASKS if re.search(arguments.only, name)):
        data: dict[str, Any] = {}
        ours = []
        for part, images in (("validation", validation), ("test", test)):
            result = ads.run(loaded("mnist"), images, *TASKS[peer])
            data |= {part: result.target / 127.5 - 1, f"{part}_mask": result.mask}
        np.savez(arguments.out / f"{peer}.npz", **data)
        for steps, particles in OURS:
            result = ads.run(loaded("mnist"), test, *TASKS[peer], steps=steps, particles=particles)
            error = np.abs(result.mean - result.target).mean((1, 2, 3)) / 127.5
            ours.append((f"{steps} steps of {particles}", error, result.seconds / len(test)))
        words = ["--child", peer, "--backend", BACKENDS[peer], "--out", arguments.out, "--steps"]
        command = [sys.executable, "-m", "experiments.peers", *words, *arguments.steps]
        done = subprocess.run(list(map(str, command)))
        require(done.returncode == 0, f"{peer} did not run; is it installed?")
        rows = json.loads((arguments.out / f"{peer}.json").read_text())
        for name in dict.fromkeys(row[0] for row in rows):
            own = [row[1:] for row in rows if row[0] == name]
            setting, error, seconds = min(own, key=lambda row: np.mean(row[1]))
            equal = next((row for row in ours if row[1].mean() <= np.mean(error)), ours[-1])
            reached = equal[1].mean() <= np.mean(error)
            lines.append(
                [f"{peer} {name}", setting, cell(np.array(error), 4), f"{seconds:.3f}", equal[0]]
                + [
                    cell(equal[1], 4),
                    f"{equal[2]:.3f}",
                    f"{seconds / equal[2]:.0f}" if reached else "no",
                ]
            )
    header = ["Peer", "Its best", "MAE", "Seconds", "Ours", "MAE", "Seconds", "Times faster"]
    title = f"# Peers, on {len(test)} digits"
    return write_markdown(arguments.out / "table.md", [title, markdown(header, lines)])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("peers", f"{__doc__} --only takes: {', '.join(TASKS)}.", "data count only")
    parser.add_argument(
        "--tuning-count", type=int, help="validation digits for the peers' settings"
    )
    parser.add_argument("--steps", type=int, nargs="+", help="the peers' numbers of steps")
    parser.add_argument("--child", help=SUPPRESS)
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
