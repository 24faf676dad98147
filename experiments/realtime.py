"""Quality against time: streams on real echo clips, and distilled and unfolded samplers."""

import re
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import ads
from experiments.evaluation import SWEPT, Row, evaluate, launch, loaded, parser_for, score_images

CLIPS = {
    "camus/camus_sequences.npz": ("camus_2ch", "camus_4ch"),
    "echo_clips/echo_clips.npz": ("echotracker", "sonosite"),
}
COLUMNS, PIXELS = 14, 100
SIZES: dict[str, dict[str, Any]] = {
    "quick": {
        "frames": 18,
        "slow_frames": 4,
        "count": 32,
        "updates": 20,
        "training_steps": 300,
        "student_steps": 300,
    },
    "full": {
        "frames": 68,
        "slow_frames": 4,
        "count": 64,
        "updates": 60,
        "training_steps": 1500,
        "student_steps": 3600,
    },
}
DPS = {"preset": "paper", "steps": 100, "particles": 2, "schedule": "geometric", "project": True}
# Each point is (method, seconds, quality, its standard error).
Points = list[tuple[str, float, float, float]]


def streamed(clip: np.ndarray, **options: Any) -> list[Any]:
    from ads.tasks.streams.simulation import simulate

    return list(
        simulate(ads.Stream(loaded("echo"), "columns", COLUMNS, **options), clip[..., None])
    )


def held(clip: np.ndarray, results: Iterable[Any]) -> np.ndarray:
    """Each column's last seen value. A column not yet seen has the stream's first estimate."""
    frames: list[np.ndarray] = []
    for frame, result in zip(clip, results, strict=True):
        before = frames[-1] if frames else result.mean
        frames.append(np.where(result.mask[..., None], frame[..., None], before))
    return np.stack(frames)


def streams(arguments: Namespace) -> tuple[str, Points]:
    from ads.metrics import mean_and_error, psnr
    from ads.tasks.streams.learning import train_transition
    from experiments.data import local_array
    from experiments.report import cell, markdown

    model = arguments.out / "transition.safetensors"
    if not model.exists():
        stills, steps = local_array("camus/camus_frames.npz", "train"), arguments.training_steps
        train_transition(loaded("echo"), stills, clips=steps // 12, steps=steps).save(model)
    clips = {k: local_array(f, k)[: arguments.frames] for f, keys in CLIPS.items() for k in keys}
    methods: dict[str, dict[str, Any]] = {
        "warm (default)": {},
        "warm, 3 steps": {"warm_steps": 3},
        "warm, transition model": {"transition": model},
        "warm, rolling equispaced": {"policy": "equispaced"},
        "warm, random": {"policy": "random"},
        "cold": {"cold": True},
        "cold, 100-step DPS": {"cold": True, **DPS},
    }
    lines, points = [], []
    for method, options in methods.items():
        most = arguments.slow_frames if "DPS" in method else None
        runs = [streamed(clip[:most], **options) for clip in clips.values()]
        waits = np.array([r.seconds for run in runs for r in run[1:]])
        calls = np.mean([r.network_calls for run in runs for r in run])
        shown = {method: [np.stack([r.mean for r in run]) for run in runs]}
        if method in ("warm (default)", "warm, rolling equispaced"):
            which = "active" if "default" in method else "rolling"
            shown[f"last seen values, {which} lines"] = list(map(held, clips.values(), runs))
        for name, means in shown.items():
            pairs = zip(clips.values(), means, strict=True)
            scores = [psnr(clip[: len(mean), ..., None], mean, 255) for clip, mean in pairs]
            every = np.concatenate(scores)
            spent = [f"{calls:.1f}", *(f"{1000 * t:.1f}" for t in np.quantile(waits, (0.5, 0.99)))]
            lines.append([name, len(every), *(f"{s.mean():.2f}" for s in scores), cell(every, 2)])
            lines[-1] += spent if name == method else [""] * 3
            if name == method:
                points.append((name, float(np.median(waits)), *mean_and_error(every)))
    header = ["PSNR", "Frames", *clips, "All", "Calls a frame", "Median ms", "99th percentile"]
    return markdown(header, lines), points


def digits(arguments: Namespace) -> tuple[str, Points]:
    from ads.metrics import mean_and_error
    from experiments.data import load_images
    from experiments.priors import digits as training_digits
    from experiments.report import by_metric

    signals, out = training_digits(), arguments.out
    rows = [Row("`fast` on `mnist`", "pixels", PIXELS, "mnist", score_images)]
    for steps in (8, 16):
        file = out / f"unfolded-{steps}.yaml"
        if not file.exists():  # on the prior's validation digits
            tuning = {"steps": steps, "updates": arguments.updates}
            ads.tune(loaded("mnist"), signals[-1000:], "pixels", PIXELS, file, **tuning)
        for name, options in (("untuned", {"steps": steps}), ("unfolded", ads.read_settings(file))):
            rows.append(
                Row(f"{steps} steps, {name}", "pixels", PIXELS, "mnist", score_images, options)
            )
    student, halved = out / "student.safetensors", out / "student-4-steps.safetensors"
    lessons = {"validation": 1000, "calibrate": 0, "steps": arguments.student_steps}
    if not student.exists():
        ads.distill(loaded("mnist-ddim"), signals, student, **lessons)
    if not halved.exists():
        lessons["steps"] = arguments.training_steps // 4
        ads.distill(loaded(str(student)), signals, halved, sampling_steps=4, **lessons)
    for name, prior, options in (
        ("`fast` on `mnist-ddim`", "mnist-ddim", {}),
        ("`fast` on its student", str(student), {}),
        ("4 steps on the student", str(student), {"steps": 4}),
        ("4 steps on the student, progressively distilled", str(halved), {"steps": 4}),
    ):
        rows.append(Row(name, "pixels", PIXELS, prior, score_images, options))
    images = load_images("mnist", "test", arguments.data, arguments.count)
    scores = evaluate(rows, images, Namespace(**vars(arguments) | {"only": ""}))
    points = [
        (
            row.method.replace("`", ""),
            float(a["seconds"].mean()),
            *mean_and_error(a["mae_normalised"]),
        )
        for row, a in scores
    ]
    return by_metric(scores, {"MAE": ("mae_normalised", 4), "Seconds": ("seconds", 3)}), points


PARTS = {"streams": (streams, "PSNR, dB"), "digits": (digits, "MAE")}


def experiment(arguments: Namespace) -> None:
    from matplotlib.figure import Figure

    from ads.io.plots import save_figure
    from experiments.report import logarithmic, write_markdown

    for name, (part, quality) in PARTS.items():
        if not re.search(arguments.only, name):
            continue
        table, points = part(arguments)
        figure = Figure(figsize=(8, 4), layout="constrained")
        ax = figure.subplots()
        for (method, seconds, mean, error), marker in zip(points, "osD^v<>ph", strict=False):
            ax.errorbar(1000 * seconds, mean, error, fmt=marker, label=method, capsize=2)
        ax.set(xlabel="Milliseconds a frame", ylabel=quality)
        logarithmic(ax, "x")
        ax.grid(alpha=0.3)
        figure.legend(loc="outside right center", fontsize=8)
        save_figure(figure, arguments.out / f"{name}.png")
        write_markdown(arguments.out / f"{name}.md", [f"# Real time: {name}", table])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("realtime", f"{__doc__} --only takes: {', '.join(PARTS)}.", SWEPT)
    parser.add_argument("--frames", type=int, help="the most frames of a clip")
    parser.add_argument("--slow-frames", type=int, help="how many of them DPS gets")
    parser.add_argument("--updates", type=int, help="of the unfolded samplers")
    parser.add_argument("--training-steps", type=int, help="of the transition model")
    parser.add_argument("--student-steps", type=int, help="of the smaller student")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
