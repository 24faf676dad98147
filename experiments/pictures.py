"""`general` on micrographs and photographs, against the methods that need no prior."""

import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

import ads
from ads import baselines
from ads.io.pieces import Arrays, Piece
from ads.metrics import psnr
from experiments.data import local_file
from experiments.evaluation import launch, loaded, parser_for
from experiments.sweep import sweep

SIZES: dict[str, dict[str, Any]] = {
    "quick": {"split": "validation", "shares": [0.1]},
    "full": {"split": "test", "shares": [0.05, 0.1, 0.2]},
}
# gpCAM's time grows with the cube of the points, so it gets the middle of each picture.
GP_SIDE, GP_ROUNDS = 48, 12
FEW_ROUNDS = 6
EDGE_GRID = {"opening": (0.25, 0.4, 0.55), "floor": (0.05, 0.2, 0.6), "blur": (1.0, 2.0)}
Method = Callable[[np.ndarray, int], dict[str, Any]]


def decibels(picture: np.ndarray, estimate: np.ndarray) -> float:
    return float(psnr(picture[..., None], estimate.reshape(*picture.shape, 1), 255))


def interpolated(picture: np.ndarray, mask: np.ndarray) -> dict[str, Any]:
    estimates = baselines.linear, baselines.biharmonic
    return {f.__name__: decibels(picture, f(picture, mask)) for f in estimates}


def random_mask(picture: np.ndarray, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(picture.size).reshape(picture.shape) < count


def judged(picture: np.ndarray, result: Any) -> dict[str, Any]:
    low, high = (bound[..., 0] for bound in result.interval(0.9))
    border = np.pad(np.zeros(np.subtract(picture.shape, 2), bool), 1, constant_values=True)
    return {
        "psnr": decibels(picture, result.mean),
        "coverage": 100 * ((low <= picture) & (picture <= high))[~result.mask].mean(),
        "border": 100 * result.mask[border].mean(),
    }


def ours(picture: np.ndarray, count: int) -> dict[str, Any]:
    return judged(picture, ads.run(loaded("general"), picture, budget=count))


def ours_sparing(picture: np.ndarray, count: int) -> dict[str, Any]:
    return ours(picture, round(0.4 * count))


def ours_given(picture: np.ndarray, count: int) -> dict[str, Any]:
    return judged(picture, ads.reconstruct(loaded("general"), picture, random_mask(picture, count)))


def ours_travelling(picture: np.ndarray, count: int) -> dict[str, Any]:
    scan = ads.Acquisition(loaded("general"), budget=count, shape=picture.shape, rounds=FEW_ROUNDS)
    points = []
    while not scan.done:
        points.append(scan.ask().points)
        scan.tell(picture[scan.ask().mask])
    travel = np.linalg.norm(np.diff(np.concatenate(points), axis=0), axis=1).sum()
    return judged(picture, scan.result()) | {"travel": travel / picture.size}


def ours_stopping(picture: np.ndarray, count: int) -> dict[str, Any]:
    """Asked to stop at the error that this budget gives, with twice the budget to spend."""
    target = 255 * 10 ** (-ours(picture, count)["psnr"] / 20)
    result = ads.run(loaded("general"), picture, budget=2 * count, stop_at=target)
    error = np.sqrt(np.mean((result.mean[..., 0] - picture) ** 2))
    return {"ratio": error / target}


def halton(picture: np.ndarray, count: int) -> dict[str, Any]:
    return interpolated(picture, baselines.halton_mask(picture.shape, count))


def edges(picture: np.ndarray, count: int, **settings: Any) -> dict[str, Any]:
    return interpolated(picture, baselines.edge_sampling(picture, count, **settings))


def given(picture: np.ndarray, count: int) -> dict[str, Any]:
    return interpolated(picture, random_mask(picture, count))


def gpcam(picture: np.ndarray, count: int) -> dict[str, Any]:
    """Its Matern process, trained on the opening, and rounds of picks by posterior variance."""
    from gpcam import GPOptimizer

    top, left = (np.subtract(picture.shape, GP_SIDE)) // 2
    crop, share = picture[top:, left:][:GP_SIDE, :GP_SIDE], count / picture.size
    count, grid = round(share * crop.size), np.argwhere(np.ones(crop.shape)).astype(float)
    mask = baselines.halton_mask(crop.shape, count // 2)
    spread = max(crop[mask].var(), 1.0)
    bounds = np.array([[spread / 20, spread * 20], [1, 60], [1, 60]])

    def told() -> dict[str, np.ndarray]:
        values = crop[mask].astype(float)
        return {"x": grid[mask.ravel()], "y": values, "noise": 0 * values + 1e-3 * spread}

    process = GPOptimizer(told()["x"], told()["y"], np.array([spread, 5, 5]), told()["noise"])
    for left_over in range(GP_ROUNDS, -1, -1):
        if left_over in (GP_ROUNDS, 0):
            process.train(hyperparameter_bounds=bounds, method="local")
        doubt = process.posterior_covariance(grid, variance_only=True)["v(x)"] * ~mask.ravel()
        for _ in range(left_over and (count - mask.sum()) // left_over):
            mask.flat[best := doubt.argmax()] = True
            doubt *= 1 - np.exp(-np.sum((grid - grid[best]) ** 2, 1) * share)
        process.tell(*told().values(), append=False)
    scores = {"gpcam": decibels(crop, process.posterior_mean(grid)["m(x)"])}
    return scores | {"psnr": ours(crop, count)["psnr"]}


METHODS: dict[str, Method] = {
    f.__name__: f
    for f in (ours, halton, edges, ours_sparing, ours_given, given, ours_travelling, ours_stopping)
} | {"gpcam": gpcam}


def scored(name: str, picture: np.ndarray, share: float, settings: dict[str, Any]) -> Arrays:
    found = METHODS[name](picture, round(share * picture.size), **settings)
    return {key: np.asarray(value) for key, value in found.items()}


def scores_of(
    name: str, share: float, arguments: Namespace, **settings: Any
) -> dict[str, np.ndarray]:
    """Each score, over the pictures."""
    pictures = np.load(local_file(f"general/{arguments.split}.npz"))
    weights = loaded("general").fingerprint if re.match("ours|gpcam", name) else None
    label = "-".join(map(str, [name, share, *settings.values()]))
    pieces = [
        Piece(f"{label}-{key}", scored, (name, x, share, settings), [weights, x])
        for key, x in pictures.items()
    ]
    done = sweep(pieces, arguments.out, arguments.scheduler)
    return {key: np.array([arrays[key] for arrays in done]) for key in done[0]}


def tuned_edges(arguments: Namespace) -> str:
    from experiments.report import cell, markdown

    lines = []
    for values in product(*EDGE_GRID.values()):
        found = scores_of("edges", 0.1, arguments, **dict(zip(EDGE_GRID, values, strict=True)))
        lines.append([*values, cell(np.maximum(*found.values()), 2)])
    return markdown([*EDGE_GRID, "PSNR"], lines)


def against_rivals(arguments: Namespace) -> str:
    from experiments.report import cell, markdown

    columns = []
    for share in arguments.shares:
        names = "ours", "halton", "edges", "ours_sparing"
        own, even, edge, sparing = (scores_of(name, share, arguments) for name in names)
        gain = own["psnr"] - np.maximum(*edge.values())
        column = {f"Halton points, {name}": cell(x, 2) for name, x in even.items()}
        column |= {f"Edge sampling, {name}": cell(x, 2) for name, x in edge.items()}
        column["`general`"] = cell(own["psnr"], 2)
        column["Its gain on each picture's better edge sampling"] = cell(gain, 2)
        column["Its least gain on a picture"] = f"{gain.min():.2f}"
        saving = cell(sparing["psnr"] - even["linear"], 2)
        column["With 40% of the budget, less Halton points, linear"] = saving
        column["90% intervals hold, %"] = cell(own["coverage"], 1)
        column["The least that they hold of a picture, %"] = f"{own['coverage'].min():.1f}"
        columns.append(column | {"The most of a border measured, %": f"{own['border'].max():.0f}"})
    lines = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return markdown([f"PSNR, n = {len(gain)}", *(f"{s:.0%}" for s in arguments.shares)], lines)


def on_an_instrument(arguments: Namespace) -> str:
    from experiments.report import cell, markdown

    share = arguments.shares[len(arguments.shares) // 2]
    names = "ours", "ours_given", "given", "ours_travelling", "ours_stopping"
    own, mine, theirs, few, stopped = (scores_of(name, share, arguments) for name in names)
    figures = {
        "A given random mask: dB over biharmonic": mine["psnr"] - theirs["biharmonic"],
        "A given random mask: 90% intervals hold, %": mine["coverage"],
        f"{FEW_ROUNDS} rounds: travel, in full rasters": few["travel"],
        f"{FEW_ROUNDS} rounds: dB lost": own["psnr"] - few["psnr"],
        "`stop_at`: the true error over the one asked for": stopped["ratio"],
    }
    lines = [[name, cell(x, 2), f"{x.min():.2f}", f"{x.max():.2f}"] for name, x in figures.items()]
    return markdown([f"At {share:.0%}", "Mean", "Least", "Most"], lines)


def against_gpcam(arguments: Namespace) -> str:
    from experiments.report import cell, markdown

    found = scores_of("gpcam", arguments.shares[-1], arguments)
    figures = [cell(x, 2) for x in (found["gpcam"], found["psnr"], found["psnr"] - found["gpcam"])]
    title = f"The middle {GP_SIDE}x{GP_SIDE}, at {arguments.shares[-1]:.0%}"
    return markdown([title, "gpCAM", "`general`", "Gain"], [["PSNR", *figures]])


PARTS = {
    "rivals": against_rivals,
    "instrument": on_an_instrument,
    "gpcam": against_gpcam,
    "tuning": tuned_edges,
}


def experiment(arguments: Namespace) -> None:
    from experiments.report import write_markdown

    wanted = arguments.only or "rivals|instrument"
    tables = [part(arguments) for name, part in PARTS.items() if re.search(wanted, name)]
    write_markdown(arguments.out / "table.md", [f"# The {arguments.split} pictures", *tables])


def main(argv: Sequence[str] | None = None) -> None:
    parts = f"--only takes: {', '.join(PARTS)}; the last two run only if named."
    parser = parser_for("pictures", f"{__doc__} {parts}", "only scheduler")
    parser.add_argument("--split", choices=("validation", "test"))
    parser.add_argument("--shares", type=float, nargs="+", help="budgets, as shares of the pixels")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
